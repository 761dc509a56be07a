# Weft's core as WebAssembly. `make web` configures this with Emscripten's toolchain.

cmake_minimum_required(VERSION 3.25)
project(weft_web VERSION 0.1.0 LANGUAGES CXX)

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
set(WEFT_HEADERS ${root}/.deps/web/include CACHE PATH "Where fmt's and Highway's headers are")
set(WEFT_LINK_LEVEL -Oz CACHE STRING "-O1 links in seconds, and gives a larger file")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_EXECUTABLE_SUFFIX .wasm)

set(WEFT_UNITY ON)
include(${root}/cmake/Unity.cmake)
set(weft_files_per_unit 32)

include_directories(${root}/include ${root}/src ${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${WEFT_HEADERS})
add_compile_definitions(NDEBUG WEFT_VERSION="${PROJECT_VERSION}" HWY_COMPILE_ONLY_STATIC
  FMT_OPTIMIZE_SIZE=2 FMT_USE_LOCALE=0)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
  -fwasm-exceptions -msimd128 -fno-c++-static-destructors -ffile-prefix-map=${root}/=)
# No JavaScript comes from Emscripten: src/wasm.ts gives the module its few imports.
add_link_options(-fwasm-exceptions -msimd128 --no-entry -sSTANDALONE_WASM -sFILESYSTEM=0
  -sSUPPORT_LONGJMP=0 -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=2MB)

function(weft_sources result)
  list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE patterns)
  list(TRANSFORM patterns APPEND .cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

weft_sources(core_sources
  src/core/* src/lang/* src/lang/wgsl/* src/backend/* src/backend/cpu/* src/backend/webgpu/*
  src/kernels/* src/kernels/cpu/* src/kernels/gpu/* src/graph/* src/plan/* src/ops/* src/custom/* src/custom/*/*
  src/autograd/* src/nn/* src/nn/*/* src/registry/* src/registry/*/*
  web/native/* web/native/*/*)
# What needs files, threads or native drivers. native/host.cpp stands in where something must.
weft_sources(native_only
  src/core/*_posix src/core/*_windows src/core/os src/core/atomic_file src/lang/wgsl/dump
  src/backend/builtin src/backend/registry src/backend/null src/backend/quad_probe
  src/backend/cpu/thread_pool src/backend/webgpu/webgpu src/plan/winners
  src/ops/device_builder src/ops/device_chooser src/ops/device_lookup src/ops/dlpack_*
  src/ops/interop_* src/ops/print src/registry/future src/registry/pipeline* src/registry/registry
  src/custom/shader/vulkan_* web/native/would_block)
weft_sources(model_sources
  src/io/contents src/io/image src/io/json src/io/resample src/io/safetensors
  src/text/byte_level src/text/decoder src/text/description src/text/family src/text/pattern
  src/text/post_processor src/text/spec src/text/tokenizer src/text/utf8
  src/export/function src/export/loader src/export/names src/export/reader src/export/rules
  src/models/* src/models/*/*)
weft_sources(disk_models src/models/from_pretrained src/models/uploading
  src/models/encoders/classify src/models/language/save_quantized src/models/language/seed)
list(REMOVE_ITEM model_sources ${disk_models})
# The CPU's inner loops. All else is compiled for size.
weft_sources(hot_sources src/kernels/cpu/simd src/backend/cpu/simd_steps)
list(REMOVE_ITEM core_sources ${native_only} ${hot_sources})

add_library(weft_small OBJECT ${core_sources} ${model_sources})
target_compile_options(weft_small PRIVATE -Oz)
target_precompile_headers(weft_small PRIVATE <algorithm> <array> <atomic> <bit> <chrono> <cmath>
  <functional> <map> <memory> <mutex> <numeric> <optional> <set> <span> <string> <unordered_map>
  <variant> <vector> <fmt/base.h>)
weft_unity(weft_small)
set_source_files_properties(${root}/src/core/format.cpp PROPERTIES
  COMPILE_DEFINITIONS FMT_HEADER_ONLY SKIP_PRECOMPILE_HEADERS ON)

add_library(weft_hot OBJECT ${hot_sources})
target_compile_options(weft_hot PRIVATE -O2)

add_executable(weft native/would_block.cpp)
target_link_libraries(weft PRIVATE weft_small weft_hot)
target_link_options(weft PRIVATE ${WEFT_LINK_LEVEL} -Wl,-Map=weft.map)

# The conformance suite, over the same objects. It waits for reads, which JSPI lets it do.
weft_sources(suite_sources tests/conformance/* tests/support/table src/diagnostics/cases/*
  web/test/native/*)
weft_sources(reference_sources src/diagnostics/testing/*)
add_library(weft_references OBJECT EXCLUDE_FROM_ALL ${reference_sources})
target_compile_options(weft_references PRIVATE -O1)
weft_unity(weft_references)

add_executable(conformance EXCLUDE_FROM_ALL ${suite_sources})
target_include_directories(conformance PRIVATE ${root}/tests)
target_compile_definitions(conformance PRIVATE
  DOCTEST_CONFIG_NO_POSIX_SIGNALS DOCTEST_CONFIG_NO_MULTITHREADING)
target_link_libraries(conformance PRIVATE weft_small weft_hot weft_references)
target_link_options(conformance PRIVATE -O1)
weft_unity(conformance)
