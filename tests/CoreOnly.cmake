# The tests of a build with WEFT_CORE_ONLY, cut to what an emulator runs in minutes.

foreach(folder core lang graph)
  weft_test(${folder} weft_${folder})
endforeach()
weft_test_program(backend weft_backend)
foreach(folder conformance ops custom)
  weft_test_program(${folder} weft_test_support)
endforeach()

if(MINGW)
  # MinGW's own are wrong for large arguments, so the expected values come from the system's.
  set(maths ${CMAKE_CURRENT_BINARY_DIR}/maths)
  file(WRITE ${maths}.def "LIBRARY ucrtbase.dll\nEXPORTS\nsin\ncos\npow\n")
  execute_process(COMMAND ${CMAKE_DLLTOOL} -d ${maths}.def -l ${maths}.a COMMAND_ERROR_IS_FATAL ANY)
  target_link_libraries(test_conformance PRIVATE ${maths}.a)
endif()

# What is left out compiles hundreds of kernels, or needs spirv-val.
weft_test_run(backend COMMAND test_backend --duration
  --source-file-exclude=*kernels_test*,*int64_test*)
weft_test_run(ops COMMAND test_ops --duration ENVIRONMENT WEFT_TEST_DEVICES=cpu)
weft_test_run(custom COMMAND test_custom --duration ENVIRONMENT WEFT_TEST_DEVICES=cpu,sim32)

string(JOIN , large large* load limits attention* convolutions "every candidate*")
weft_conformance(cpu cpu "" --test-case-exclude=${large})
string(JOIN , numbers hard* casts* functions* 64-bit* "signed zeros" "matmul of every type")
weft_conformance(simulated sim32 "" --test-case=${numbers})
if(WEFT_VULKAN)
  weft_conformance(vulkan vulkan "" "--test-case=hard numbers,random numbers")
endif()
if(WEFT_WEBGPU)
  weft_conformance(webgpu webgpu "" "--test-case=hard numbers,random numbers")
endif()
