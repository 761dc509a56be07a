# One static library for each folder of src/, and weft::weft, the shared library made of them all.

# The sources under the given folders that suit this build. A new file needs no edit here.
function(weft_glob result)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${patterns})
  if(NOT WEFT_VULKAN)
    list(FILTER sources EXCLUDE REGEX "vulkan")
  endif()
  if(NOT WEFT_WEBGPU)
    list(FILTER sources EXCLUDE REGEX "webgpu")
  endif()
  if(WIN32)
    list(FILTER sources EXCLUDE REGEX "_posix\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "_windows\\.cpp$")
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# These are opened by name, so their folders must be among those that a program searches.
if(NOT WEFT_HEADERS_ONLY)
  set(weft_opened_libraries ${WgpuNative_LIBRARY} ${SpirvTools_LIBRARY})
endif()
foreach(library IN LISTS weft_opened_libraries)
  cmake_path(GET library PARENT_PATH folder)
  list(APPEND CMAKE_BUILD_RPATH ${folder})
endforeach()

function(weft_library folder)
  weft_glob(sources src/${folder})
  add_library(weft_${folder} STATIC ${sources})
  target_link_libraries(weft_${folder} PUBLIC weft_settings ${ARGN})
  if(folder STREQUAL core)
    target_precompile_headers(weft_core PRIVATE ${weft_standard_headers})
  else()
    target_precompile_headers(weft_${folder} REUSE_FROM weft_core)
  endif()
  weft_unity(weft_${folder})
  set(weft_libraries ${weft_libraries} weft_${folder} PARENT_SCOPE)
endfunction()

weft_library(core fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
weft_library(lang weft_core SpirvHeaders::SpirvHeaders)
weft_library(backend weft_lang hwy::hwy)
weft_library(kernels weft_backend)
weft_library(graph weft_kernels)
weft_library(plan weft_graph)
weft_library(ops weft_plan Dlpack::Dlpack)
weft_library(custom weft_ops)
weft_library(autograd weft_custom)
weft_library(nn weft_autograd)
weft_library(registry weft_nn)
weft_library(diagnostics weft_nn)
if(NOT WEFT_CORE_ONLY)
  weft_library(io weft_nn simdjson::simdjson CURL::libcurl OpenSSL::Crypto JPEG::JPEG PNG::PNG)
  weft_library(text weft_io Pcre2::Pcre2 Utf8proc::Utf8proc)
  weft_library(export weft_io)
  weft_library(models weft_text weft_export)
endif()

if(WEFT_BUILD_FUZZERS)
  # Only the libraries that parse report their coverage, which would slow the others' kernels.
  foreach(folder custom io text export models)
    target_compile_options(weft_${folder} PRIVATE -fsanitize=fuzzer-no-link)
    # Clang refuses a header that was precompiled with other sanitizers.
    set_target_properties(weft_${folder} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  endforeach()
endif()

function(weft_shared_library name)
  list(TRANSFORM weft_libraries REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_library(${name} SHARED ${objects})
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME weft EXPORT_NAME weft WINDOWS_EXPORT_ALL_SYMBOLS ON
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${name} PRIVATE ${weft_libraries})
  # Calls within the library stay within it, whatever else the process has loaded.
  target_link_options(${name} PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-Bsymbolic-functions>)
endfunction()

weft_shared_library(weft_shared)
add_library(weft::weft ALIAS weft_shared)

# fmt's full header must come before any use of its light one.
set_source_files_properties(src/core/vformat.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The self-test's cases are slow to optimise, and spend their time in the functions that they call.
weft_glob(case_sources src/diagnostics/cases)
set_source_files_properties(${case_sources} PROPERTIES
  COMPILE_OPTIONS $<$<NOT:$<BOOL:${MSVC}>>:-O0> SKIP_PRECOMPILE_HEADERS ON)

if(WEFT_VULKAN)
  # Headers only. The loader is opened at run time, so Weft starts on a machine without one.
  target_link_libraries(weft_backend PUBLIC Vulkan::Headers Vma::Vma SpirvTools::Headers)
  cmake_path(GET SpirvTools_LIBRARY FILENAME validator_name)
  set_source_files_properties(src/backend/vulkan/spirv_validator.cpp PROPERTIES
    COMPILE_DEFINITIONS WEFT_SPIRV_TOOLS_LIBRARY="${validator_name}")
endif()
if(WEFT_WEBGPU)
  cmake_path(GET WgpuNative_LIBRARY FILENAME wgpu_name)
  target_link_libraries(weft_backend PUBLIC WgpuNative::Headers)
  set_source_files_properties(src/backend/builtin.cpp PROPERTIES COMPILE_DEFINITIONS WEFT_WEBGPU=1)
  set_source_files_properties(src/backend/webgpu/native/api.cpp PROPERTIES
    COMPILE_DEFINITIONS WEFT_WGPU_LIBRARY="${wgpu_name}")
endif()
