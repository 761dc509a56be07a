# Weft's core as WebAssembly. `make web` configures this with Emscripten's toolchain. Most of what
# is here serves the limit on the package's size, which scripts/size.js holds.

cmake_minimum_required(VERSION 3.25)
project(weft_web VERSION 0.1.0 LANGUAGES CXX)

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
set(WEFT_HEADERS ${root}/.deps/web/include CACHE PATH "Where fmt's and Highway's headers are")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_EXECUTABLE_SUFFIX .wasm)

set(WEFT_UNITY ON)
include(${root}/cmake/Unity.cmake)
set(weft_files_per_unit 32)

include_directories(${root}/include ${root}/src ${PROJECT_SOURCE_DIR})
include_directories(SYSTEM native/include ${WEFT_HEADERS})
add_compile_definitions(NDEBUG WEFT_VERSION="${PROJECT_VERSION}" HWY_COMPILE_ONLY_STATIC
  FMT_OPTIMIZE_SIZE=2 FMT_USE_LOCALE=0 _LIBCPP_ABI_OPTIMIZED_FUNCTION)
# Without the two macros, the standard library neither throws nor names types; Weft's code does both.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
  -fwasm-exceptions -msimd128 -fno-c++-static-destructors -fno-threadsafe-statics
  -U__cpp_exceptions -U__cpp_rtti -Wno-builtin-macro-redefined)
# No JavaScript comes from Emscripten: src/wasm.ts gives the module its few imports.
# scripts/optimize.js runs binaryen.
add_link_options(-O1 -fwasm-exceptions -msimd128 --no-entry -sSTANDALONE_WASM -sFILESYSTEM=0
  -sSUPPORT_LONGJMP=0 -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=2MB -sMALLOC=emmalloc
  -nostdlib++ -Wl,--wrap=strtod)
# LLVM inlines a function that has one caller, with a bonus of 15,000. The large frames that come of
# that repeat little, and cost a fifteenth of the gzipped size.
add_link_options(-Wl,-mllvm,-inline-threshold=-14995)
link_libraries(c_optz c++-noexcept c++abi unwind)

function(weft_sources result)
  list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE patterns)
  list(TRANSFORM patterns APPEND .cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

weft_sources(core_sources
  src/core/* src/lang/* src/lang/wgsl/* src/backend/* src/backend/cpu/* src/backend/webgpu/*
  src/kernels/* src/kernels/*/* src/graph/* src/plan/* src/ops/* src/custom/* src/custom/*/*
  src/autograd/* src/nn/* src/nn/*/* src/registry/* src/registry/*/* web/native/* web/native/*/*)
# What needs files, threads, native drivers or matrix tiles. Where something must stand in,
# native/host.cpp, native/absent.cpp and native/text do.
weft_sources(left_out
  src/core/*_posix src/core/*_windows src/core/os src/core/atomic_file src/core/vformat src/lang/wgsl/dump
  src/backend/builtin src/backend/registry src/backend/null src/backend/quad_probe
  src/backend/restrictions src/backend/cpu/thread_pool src/backend/cpu/tile_steps
  src/backend/webgpu/webgpu
  src/kernels/gpu/*_tiles src/kernels/gpu/attention_flash src/kernels/gpu/attention_quads
  src/kernels/gpu/attention_stream src/plan/winners src/plan/check src/plan/profiler
  src/ops/device_builder src/ops/device_chooser src/ops/device_lookup src/ops/dlpack_*
  src/ops/interop_* src/ops/print src/custom/shader/vulkan_*
  src/registry/future src/registry/pipeline* src/registry/registry web/native/runtime/*)
weft_sources(model_sources
  src/io/contents src/io/image src/io/json src/io/resample src/io/safetensors
  src/io/array_files src/io/training_checkpoint
  src/text/byte_level src/text/decoder src/text/description src/text/family src/text/pattern
  src/text/post_processor src/text/spec src/text/tokenizer
  src/export/function src/export/loader src/export/names src/export/reader src/export/rules
  src/models/* src/models/*/*)
weft_sources(disk_models src/models/from_pretrained src/models/uploading
  src/models/encoders/classify src/models/language/save_quantized src/models/language/seed)
list(REMOVE_ITEM model_sources ${disk_models})
# The CPU's inner loops.
weft_sources(hot_sources src/kernels/cpu/simd src/backend/cpu/simd_steps)
# Code that holds no array and no lock does without clean-up after an error, which there is rare and
# leaks a few strings. It must not catch, and needs no destructor to run. What reads a model's
# files is not such code: each file that has yet to be fetched throws through it.
weft_sources(holding_nothing
  src/lang/math_* src/lang/int64 src/lang/element src/lang/bits src/lang/simplify src/lang/check
  src/lang/dead_code src/lang/memory src/lang/operators src/lang/ir
  src/lang/wgsl/* src/backend/cpu/lane_*
  src/backend/cpu/*_step* src/kernels/* src/kernels/*/* src/plan/analysis src/plan/describe
  src/plan/domain src/plan/fuser* src/plan/merge src/plan/overlap src/plan/placement src/plan/slice
  src/plan/step* src/plan/tidy_axes src/plan/traffic src/custom/shader/wgsl_*
  src/registry/signature_text src/text/decoder src/text/post_processor src/text/spec
  src/text/tokenizer src/io/contents src/io/image src/io/json src/io/resample src/export/reader src/export/rules
  src/models/config src/models/*/*_config src/models/encoders/labels
  src/models/encoders/image_processor src/models/language/rope src/export/names web/native/text/*)

set(plain_sources ${core_sources} ${model_sources})
list(REMOVE_ITEM plain_sources ${left_out} ${hot_sources})
set(unwinding_sources ${plain_sources})
list(REMOVE_ITEM unwinding_sources ${holding_nothing})
list(REMOVE_ITEM plain_sources ${unwinding_sources})

function(weft_small_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_compile_options(${name} PRIVATE -Oz -flto -fnew-infallible
    "SHELL:-mllvm -inline-max-stacksize=0")
  target_precompile_headers(${name} PRIVATE <algorithm> <array> <atomic> <bit> <chrono> <cmath>
    <filesystem> <functional> <map> <memory> <mutex> <numeric> <optional> <set> <span> <string>
    <unordered_map> <variant> <vector> <fmt/base.h>)
  weft_unity(${name})
endfunction()

weft_small_objects(weft_unwinding ${unwinding_sources})
weft_small_objects(weft_plain ${plain_sources})
target_compile_options(weft_plain PRIVATE -fignore-exceptions)

add_library(weft_hot OBJECT ${hot_sources})
target_compile_options(weft_hot PRIVATE -Os -flto)
add_library(weft_runtime OBJECT native/runtime/runtime.cpp)
target_compile_options(weft_runtime PRIVATE -Oz -fno-builtin)

# Of an inline function's copies the linker takes the first, so those with clean-up come first.
set(objects weft_unwinding weft_plain weft_hot weft_runtime)
add_executable(weft native/runtime/would_block.cpp)
target_link_libraries(weft PRIVATE ${objects})

# The conformance suite, over the same objects. It waits for reads, which JSPI lets it do.
weft_sources(reference_sources src/diagnostics/testing/*)
add_library(weft_references OBJECT EXCLUDE_FROM_ALL ${reference_sources})
target_compile_options(weft_references PRIVATE -O1)
weft_unity(weft_references)

weft_sources(suite_sources tests/conformance/* tests/support/table src/diagnostics/cases/*
  src/backend/restrictions web/test/native/*)
add_executable(conformance EXCLUDE_FROM_ALL ${suite_sources})
target_include_directories(conformance PRIVATE ${root}/tests)
target_compile_definitions(conformance PRIVATE
  DOCTEST_CONFIG_NO_POSIX_SIGNALS DOCTEST_CONFIG_NO_MULTITHREADING)
target_link_libraries(conformance PRIVATE ${objects} weft_references)
weft_unity(conformance)
