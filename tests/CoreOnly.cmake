# The tests of a build with WEFT_CORE_ONLY. They are cut to what an emulator runs in minutes.

foreach(folder core lang graph)
  weft_test(${folder} weft_${folder})
endforeach()
weft_test_program(backend weft_backend)
weft_test_program(conformance weft_test_support)
weft_test_program(ops weft_test_support)
weft_test_program(kernels weft_test_support)
weft_test_program(custom weft_test_support weft_custom)
