cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 LANGUAGES CXX)

option(WEFT_VULKAN "Build the Vulkan back end" ON)
option(WEFT_WEBGPU "Build the WebGPU back end" ON)
option(WEFT_BUILD_CLI "Build the weft command" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_PYTHON "Build the Python package" OFF)
option(WEFT_BUILD_FUZZERS "Build the parsers' fuzzers, which need Clang" OFF)
option(WEFT_UNITY "Compile several files at a time: faster from nothing, slower after an edit" ON)
option(WEFT_FETCH_DEPENDENCIES "Get missing libraries from conda-forge" ON)
set(WEFT_PREFIX ${PROJECT_SOURCE_DIR}/.deps/env CACHE PATH "Where fetched libraries go")
set(WEFT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

include(cmake/Dependencies.cmake)
include(cmake/Settings.cmake)
include(cmake/Unity.cmake)
include(cmake/Libraries.cmake)

if(WEFT_BUILD_PYTHON AND NOT WEFT_BUILD_CLI)
  message(FATAL_ERROR "The Python package holds the command, so it needs -DWEFT_BUILD_CLI=ON.")
endif()

if(WEFT_BUILD_CLI)
  weft_glob(sources cli bench)
  add_executable(weft_cli ${sources})
  set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft)
  target_include_directories(weft_cli PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(weft_cli PRIVATE weft_models weft_diagnostics CLI11::CLI11 indicators::indicators
    weft_quick_to_compile)
  target_precompile_headers(weft_cli REUSE_FROM weft_core)
  weft_unity(weft_cli)
endif()

if(WEFT_BUILD_PYTHON)
  include(cmake/Python.cmake)
endif()

if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Install.cmake)
