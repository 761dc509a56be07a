# Finds each third-party library. What is missing or too old comes from conda-forge, into
# WEFT_PREFIX.

include(${CMAKE_CURRENT_LIST_DIR}/Conda.cmake)
list(PREPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR}/modules)
list(PREPEND CMAKE_PREFIX_PATH ${WEFT_PREFIX} ${WEFT_PREFIX}/Library)

# MinGW would begin a DLL's name with "lib", but the libraries that Weft opens are not released so.
if(NOT WIN32)
  set(weft_opened_prefix ${CMAKE_SHARED_LIBRARY_PREFIX})
endif()

# A row is: the CMake package, the oldest version taken, what to ask conda-forge for.
set(weft_dependencies
  "fmt           11.1  fmt=12"
  "SpirvHeaders  1.6   spirv-headers=1.4"
  "hwy           1.3   libhwy=1.4"
  "Dlpack        1.0   dlpack=1")
if(NOT WEFT_CORE_ONLY)
  list(APPEND weft_dependencies
    "simdjson 4.6    simdjson=4.6"
    "CURL     7.85   libcurl=8,zlib=1"
    "OpenSSL  1.1.1  openssl=3"
    "JPEG     62     libjpeg-turbo=3"
    "PNG      1.6.31 libpng=1.6,zlib=1"
    "Pcre2    10.42  pcre2=10"
    "Utf8proc 2.9    libutf8proc=2")
endif()
if(WEFT_VULKAN)
  list(APPEND weft_dependencies
    "VulkanHeaders 1.4.311 libvulkan-headers=1.4"
    "SpirvTools    2025    spirv-tools=2026"
    "Vma           3.3     vulkan-memory-allocator=3")
endif()
if(WEFT_WEBGPU)
  list(APPEND weft_dependencies
    "WgpuNative 27 wgpu-native=27.0.4,webgpu-headers=0.0.0.2024.11.12.bac5208")
endif()
if(WEFT_BUILD_CLI)
  list(APPEND weft_dependencies
    "CLI11      2.4 cli11=2"
    "indicators 2.3 indicators=2")
endif()
if(WEFT_BUILD_TESTS)
  list(APPEND weft_dependencies "doctest 2.4.11 doctest=2")
endif()

# Leaves the conda-forge names of what it did not find in `weft_missing`.
macro(weft_find_dependencies)
  set(weft_missing "")
  # FindCURL would otherwise keep a library that was too old, or that has since been removed.
  if(weft_fetched OR NOT EXISTS "${CURL_INCLUDE_DIR}")
    unset(CURL_INCLUDE_DIR CACHE)
    unset(CURL_LIBRARY_RELEASE CACHE)
  endif()
  # A fetched libcurl brings its own OpenSSL, which the system's must not shadow.
  if(weft_fetched)
    unset(OPENSSL_INCLUDE_DIR CACHE)
    unset(OPENSSL_CRYPTO_LIBRARY CACHE)
    unset(OPENSSL_SSL_LIBRARY CACHE)
  endif()
  foreach(row IN LISTS weft_dependencies)
    string(REGEX MATCH "([^ ]+) +([^ ]+) +([^ ]+)" row "${row}")
    set(package ${CMAKE_MATCH_1})
    set(conda_names ${CMAKE_MATCH_3})
    find_package(${package} ${CMAKE_MATCH_2} ${ARGN})
    if(NOT ${package}_FOUND)
      string(REPLACE "," ";" conda_names ${conda_names})
      list(APPEND weft_missing ${conda_names})
    endif()
  endforeach()
endmacro()

# Programs in the build folder search the prefix first, and a GPU driver then has to share their C++
# runtime. So the prefix keeps its own only while that is newer than the compiler's.
function(weft_drop_older_cxx_runtime)
  if(NOT EXISTS ${WEFT_PREFIX}/lib/libstdc++.so.6)
    return()
  endif()
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
    OUTPUT_VARIABLE system OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(fetched ${WEFT_PREFIX}/lib/libstdc++.so.6)
  foreach(runtime system fetched)
    file(REAL_PATH "${${runtime}}" file)
    string(REGEX MATCH "[0-9][0-9.]*$" ${runtime}_version "${file}")
  endforeach()
  if(system_version VERSION_GREATER_EQUAL fetched_version)
    file(GLOB files ${WEFT_PREFIX}/lib/libstdc++.so* ${WEFT_PREFIX}/lib/libgcc_s.so*)
    file(REMOVE ${files})
  endif()
endfunction()

find_package(Threads REQUIRED)
if(WEFT_HEADERS_ONLY)
  include(${CMAKE_CURRENT_LIST_DIR}/HeadersOnly.cmake)
  return()
endif()
# A folder of its own keeps the targets of this first search apart.
add_subdirectory(${CMAKE_CURRENT_LIST_DIR}/probe)
if(weft_missing)
  if(NOT WEFT_FETCH_DEPENDENCIES)
    list(JOIN weft_missing ", " weft_missing)
    message(FATAL_ERROR "Weft needs libraries that are missing or too old: ${weft_missing}. "
      "Install them, or configure with -DWEFT_FETCH_DEPENDENCIES=ON.")
  endif()
  if(CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "The target lacks libraries, and only the host's can be fetched: ${weft_missing}. "
      "Install them, or configure with -DWEFT_CORE_ONLY=ON -DWEFT_HEADERS_ONLY=ON.")
  endif()
  weft_conda_install(${WEFT_PREFIX} ${weft_missing})
  set(weft_fetched ON)
endif()
weft_find_dependencies(REQUIRED QUIET)
weft_drop_older_cxx_runtime()
