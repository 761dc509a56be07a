# The headers' version number has stood still for years, so look for the newest name that Weft uses.
function(weft_spirv_headers_are_recent result folder)
  file(STRINGS ${folder}/spirv/unified1/spirv.hpp11 found REGEX "BFloat16TypeKHR")
  if(NOT found)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(SpirvHeaders_INCLUDE_DIR spirv/unified1/spirv.hpp11
  VALIDATOR weft_spirv_headers_are_recent NO_CACHE)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(SpirvHeaders REQUIRED_VARS SpirvHeaders_INCLUDE_DIR)
if(SpirvHeaders_FOUND AND NOT TARGET SpirvHeaders::SpirvHeaders)
  add_library(SpirvHeaders::SpirvHeaders INTERFACE IMPORTED)
  target_include_directories(SpirvHeaders::SpirvHeaders INTERFACE ${SpirvHeaders_INCLUDE_DIR})
endif()
