# The array core's dependencies as headers alone, which suit every target. So a cross build needs no
# library that was compiled for it.

string(REGEX MATCHALL "[^ ,;]+=[^,;]+" packages "${weft_dependencies}")
set(fetched ${WEFT_PREFIX}/packages.txt)
if(EXISTS ${fetched})
  file(READ ${fetched} fetched_packages)
endif()
if(WEFT_FETCH_DEPENDENCIES AND NOT "${packages}" STREQUAL "${fetched_packages}")
  weft_conda_install(${WEFT_PREFIX} ${packages})
  file(WRITE ${fetched} "${packages}")
endif()

foreach(target fmt::fmt hwy::hwy SpirvHeaders::SpirvHeaders Dlpack::Dlpack doctest::doctest
    Vulkan::Headers Vma::Vma SpirvTools::Headers WgpuNative::Headers)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${WEFT_PREFIX}/include)
endforeach()
target_include_directories(Vma::Vma INTERFACE ${WEFT_PREFIX}/include/vma)
set(SpirvTools_LIBRARY ${weft_opened_prefix}SPIRV-Tools-shared${CMAKE_SHARED_LIBRARY_SUFFIX})
set(WgpuNative_LIBRARY ${weft_opened_prefix}wgpu_native${CMAKE_SHARED_LIBRARY_SUFFIX})

set_source_files_properties(src/core/vformat.cpp PROPERTIES COMPILE_DEFINITIONS FMT_HEADER_ONLY)

# Highway's library chooses the instruction set at run time. Without it, the usual one is assumed.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
  set(instruction_set HWY_NEON)
else()
  set(instruction_set HWY_AVX2)
endif()
target_compile_definitions(hwy::hwy INTERFACE
  HWY_HEADER_ONLY HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=${instruction_set})
