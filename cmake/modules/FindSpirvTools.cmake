# Defines SpirvTools::Headers and SpirvTools_LIBRARY, which Weft opens at run time and never links.

# The header carries no version.
function(weft_knows_vulkan_1_4 result folder)
  file(STRINGS ${folder}/spirv-tools/libspirv.h lines REGEX SPV_ENV_VULKAN_1_4)
  if(NOT lines)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(SpirvTools_INCLUDE_DIR spirv-tools/libspirv.h VALIDATOR weft_knows_vulkan_1_4 NO_CACHE)
find_file(SpirvTools_LIBRARY
  ${weft_opened_prefix}SPIRV-Tools-shared${CMAKE_SHARED_LIBRARY_SUFFIX}
  PATH_SUFFIXES lib lib64 bin NO_CACHE)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(SpirvTools REQUIRED_VARS SpirvTools_LIBRARY SpirvTools_INCLUDE_DIR)
if(SpirvTools_FOUND AND NOT TARGET SpirvTools::Headers)
  add_library(SpirvTools::Headers INTERFACE IMPORTED)
  target_include_directories(SpirvTools::Headers INTERFACE ${SpirvTools_INCLUDE_DIR})
endif()
