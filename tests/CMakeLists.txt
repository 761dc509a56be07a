# One doctest program for each folder here, named test_FOLDER.

add_library(weft_test_main OBJECT main.cpp)
target_link_libraries(weft_test_main PUBLIC weft_settings doctest::doctest)
target_include_directories(weft_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

weft_glob(sources support)
add_library(weft_test_support STATIC ${sources})
target_link_libraries(weft_test_support PUBLIC weft_diagnostics doctest::doctest)
target_include_directories(weft_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

function(weft_test folder)
  weft_glob(sources ${folder})
  if(NOT sources)
    return()
  endif()
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE weft_test_main ${ARGN})
  add_test(NAME ${folder} COMMAND test_${folder})
  set_tests_properties(${folder} PROPERTIES TIMEOUT 1200
    FAIL_REGULAR_EXPRESSION "Validation (Error|Warning);VUID-;SYNC-HAZARD")
endfunction()

foreach(folder core lang backend graph io text)
  weft_test(${folder} weft_${folder})
endforeach()
foreach(folder kernels plan ops nn diagnostics conformance)
  weft_test(${folder} weft_test_support)
endforeach()
weft_test(models weft_test_support weft_models)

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
    target_link_libraries(${name} PRIVATE weft_models)
    set_target_properties(${name} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  endforeach()
endfunction()

weft_programs(tests/tools)
weft_programs(examples)
