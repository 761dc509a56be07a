# How Weft's own files are compiled. Nothing here reaches a project that uses Weft.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug or RelWithDebInfo" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Programs are compiled as the libraries are, so that they can share a precompiled header.
set(CMAKE_CXX_COMPILE_OPTIONS_PIE ${CMAKE_CXX_COMPILE_OPTIONS_PIC})
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The hot loops are vectorised by hand, so -O3 only lengthens the build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_library(weft_settings INTERFACE)
target_include_directories(weft_settings INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(weft_settings INTERFACE
  WEFT_VERSION="${PROJECT_VERSION}" $<$<BOOL:${WEFT_VULKAN}>:WEFT_VULKAN=1>)
if(MSVC)
  target_compile_options(weft_settings INTERFACE /W4 /permissive- /utf-8 /fp:precise
    /bigobj /Zc:preprocessor)
else()
  # A multiply and an add fuse only where the code asks, so results do not depend on the compiler.
  target_compile_options(weft_settings INTERFACE
    -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
    $<$<PLATFORM_ID:Linux>:-fno-semantic-interposition>)
  # A parent project that names no build type still gets fast kernels.
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    target_compile_options(weft_settings INTERFACE -O2)
  endif()
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 19)
  # It reports what libstdc++ 12 itself uses in std::stable_sort.
  target_compile_options(weft_settings INTERFACE -Wno-deprecated-declarations)
endif()
if(WIN32)
  target_compile_definitions(weft_settings INTERFACE NOMINMAX WIN32_LEAN_AND_MEAN)
endif()
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC spills AVX registers as if Windows aligned the stack for them, which it does not (bug 54412).
  target_compile_options(weft_settings INTERFACE -Wa,-muse-unaligned-vector-move -Wa,-mbig-obj)
endif()

# For code that spends its time in the functions that it calls: the command, bindings and tests.
add_library(weft_quick_to_compile INTERFACE)
if(NOT MSVC)
  target_compile_options(weft_quick_to_compile INTERFACE $<$<CONFIG:Release>:-O1>)
endif()

# Parsing these is a quarter of the work of compiling a typical file, so they are precompiled.
set(weft_standard_headers <algorithm> <array> <atomic> <bit> <cmath> <cstdint> <cstring>
  <functional> <limits> <map> <memory> <mutex> <numeric> <optional> <span> <stdexcept> <string>
  <string_view> <unordered_map> <utility> <variant> <vector>)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # A fetched library may need the prefix's C++ runtime, which the linker does not see.
  target_link_options(weft_settings INTERFACE LINKER:--allow-shlib-undefined)
endif()

if(WEFT_SANITIZE)
  target_compile_options(weft_settings INTERFACE
    -fsanitize=${WEFT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # The sanitizers open libraries on the program's behalf, and so see its RPATH but not a RUNPATH.
  target_link_options(weft_settings INTERFACE
    -fsanitize=${WEFT_SANITIZE} $<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)
endif()

find_program(ccache ccache NO_CACHE NO_CMAKE_PATH)
if(ccache AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${ccache})
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)  # ccache does not keep what is compiled with one.
endif()
