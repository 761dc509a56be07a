# One doctest program for each folder here, named test_FOLDER.

add_library(weft_test_main OBJECT main.cpp)
target_link_libraries(weft_test_main PUBLIC weft_settings weft_quick_to_compile doctest::doctest)
target_include_directories(weft_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

weft_glob(sources support)
add_library(weft_test_support STATIC ${sources})
target_link_libraries(weft_test_support PUBLIC weft_diagnostics doctest::doctest)
target_precompile_headers(weft_test_support REUSE_FROM weft_core)
target_include_directories(weft_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

if(WEFT_WEBGPU)
  set_source_files_properties(backend/harness.cpp PROPERTIES COMPILE_DEFINITIONS WEFT_WEBGPU=1)
endif()

function(weft_test_program folder)
  weft_glob(sources ${folder})
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE weft_test_main ${ARGN})
  target_precompile_headers(test_${folder} REUSE_FROM weft_core)
  weft_unity(test_${folder})
endfunction()

function(weft_test_run name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200 ENVIRONMENT "${arg_ENVIRONMENT}"
    FAIL_REGULAR_EXPRESSION "Validation (Error|Warning);VUID-;SYNC-HAZARD")
endfunction()

function(weft_test folder)
  weft_test_program(${folder} ${ARGN})
  weft_test_run(${folder} COMMAND test_${folder})
endfunction()

# The conformance suite has an entry for each device, so that they run side by side.
function(weft_conformance name devices limits)
  weft_test_run(conformance-${name} COMMAND test_conformance --duration ${ARGN}
    ENVIRONMENT WEFT_TEST_DEVICES=${devices} WEFT_LIMITS=${limits})
endfunction()

if(WEFT_CORE_ONLY)
  include(CoreOnly.cmake)
  return()
endif()

# These are the longest, so they start first.
weft_test_program(conformance weft_test_support)
# Every case meets the portable limits on sim0. WebGPU runs one of each kernel that those limits
# change, and `ctest -C long` adds the rest.
set(at_the_limits "hard*,limits,64-bit*")
string(JOIN , portable_kernels ${at_the_limits} decoder* attention casts sorting "running sums" "gather*"
  "matmul of few rows" "matmul of odd shapes" "reductions at their edges" "softmax and norms")
# These vary only the index arithmetic, which the back ends share. On WebGPU they too are long.
string(JOIN , layouts "chains of views" "elementwise work through views"
  "matmul in every storage order" "reductions over every layout")
# On lavapipe, tests/differential stands in for the random graphs.
if(WEFT_VULKAN)
  weft_conformance(vulkan vulkan "" "--test-case-exclude=random graphs,attention of wide heads")
  weft_conformance(vulkan-rest vulkan "" "--test-case=random graphs,attention of wide heads"
    CONFIGURATIONS long)
  weft_conformance(vulkan-portable vulkan portable --test-case=${at_the_limits})
  weft_conformance(vulkan-portable-rest vulkan portable --test-case=decoder* CONFIGURATIONS long)
endif()
if(WEFT_WEBGPU)
  weft_conformance(webgpu webgpu "" "--test-case-exclude=${layouts},random graphs")
  weft_conformance(webgpu-rest webgpu "" "--test-case=${layouts},random graphs" CONFIGURATIONS long)
  weft_conformance(webgpu-portable webgpu portable --test-case=${portable_kernels})
  weft_conformance(webgpu-portable-rest webgpu portable --test-case-exclude=${portable_kernels}
    CONFIGURATIONS long)
endif()
weft_conformance(simulated sim32,sim0,sim4,sim8,sim16,sim64,sim128 "")
weft_conformance(cpu cpu "")

foreach(folder core lang backend graph io text)
  weft_test(${folder} weft_${folder})
endforeach()
foreach(folder kernels plan ops diagnostics)
  weft_test(${folder} weft_test_support)
endforeach()
weft_test(custom weft_test_support weft_custom)
weft_test(nn weft_test_support weft_io)
weft_test(registry weft_test_support weft_registry)
weft_test(export weft_test_support weft_export)
weft_test(models weft_test_support weft_models)
weft_test(load weft_test_support weft_models)
target_sources(test_load PRIVATE models/counting_model.cpp)
weft_test(faults weft_test_support weft_models weft_registry)
# It replaces operator new, and GCC then takes the matching free for a mismatch.
target_compile_options(test_faults PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
target_sources(test_faults PRIVATE models/counting_model.cpp)

if(WEFT_VULKAN AND WEFT_BUILD_PYTHON)
  add_library(failing_layer MODULE driver/failing_layer.cpp)
  target_link_libraries(failing_layer PRIVATE weft_settings weft_quick_to_compile Vulkan::Headers)
endif()

# Each file in the folder is a program of its own.
function(weft_programs folder)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  if(NOT WEFT_VULKAN)
    list(FILTER sources EXCLUDE REGEX "vulkan[^/]*$")
  endif()
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${name} PRIVATE weft_models weft_registry)
    set_target_properties(${name} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  endforeach()
endfunction()

weft_programs(tests/tools)
weft_programs(examples)

# Other builds only describe the fuzzers' sources, for clang-tidy.
weft_glob(sources fuzz)
add_library(weft_fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(weft_fuzz_targets PUBLIC weft_models weft_registry)
weft_unity(weft_fuzz_targets)
if(WEFT_BUILD_FUZZERS)
  add_executable(weft_fuzz)
  target_link_libraries(weft_fuzz PRIVATE weft_fuzz_targets)
  target_link_options(weft_fuzz PRIVATE -fsanitize=fuzzer)
endif()
