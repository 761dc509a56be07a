# Defines WgpuNative::Headers and WgpuNative_LIBRARY, which Weft opens at run time and never links.

# The headers carry no version, and each release changes their structures. Release 27.0.4 added the
# first name here, and later ones dropped the second.
function(weft_wgpu_headers_match result folder)
  file(READ ${folder}/wgpu.h text)
  if(NOT text MATCHES "wgpuQueueGetTimestampPeriod" OR NOT text MATCHES "maxPushConstantSize"
      OR NOT EXISTS ${folder}/webgpu.h)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(WgpuNative_INCLUDE_DIR wgpu.h PATH_SUFFIXES webgpu
  VALIDATOR weft_wgpu_headers_match NO_CACHE)
find_file(WgpuNative_LIBRARY ${weft_opened_prefix}wgpu_native${CMAKE_SHARED_LIBRARY_SUFFIX}
  PATH_SUFFIXES lib lib64 bin NO_CACHE)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(WgpuNative REQUIRED_VARS WgpuNative_LIBRARY WgpuNative_INCLUDE_DIR)
if(WgpuNative_FOUND AND NOT TARGET WgpuNative::Headers)
  add_library(WgpuNative::Headers INTERFACE IMPORTED)
  target_include_directories(WgpuNative::Headers INTERFACE ${WgpuNative_INCLUDE_DIR})
endif()
