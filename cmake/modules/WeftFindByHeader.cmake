include(FindPackageHandleStandardArgs)

# The body of a find module, for a library that distributions ship with no usable CMake package.
# Defines the target NAME::NAME. The numbers on the HEADER's lines that match VERSION_LINES make up
# the version; without a LIBRARY, it is header-only.
function(weft_find_by_header name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;LIBRARY;VERSION_LINES" "SUBFOLDERS")
  find_path(${name}_INCLUDE_DIR ${arg_HEADER} PATH_SUFFIXES ${arg_SUBFOLDERS} NO_CACHE)
  set(required ${name}_INCLUDE_DIR)
  if(${name}_INCLUDE_DIR)
    file(STRINGS ${${name}_INCLUDE_DIR}/${arg_HEADER} lines REGEX "${arg_VERSION_LINES}")
    string(REGEX MATCHALL "[ .][0-9]+" numbers "${lines}")
    list(TRANSFORM numbers REPLACE "[ .]" "")
    list(JOIN numbers . version)
  endif()
  if(arg_LIBRARY)
    find_library(${name}_LIBRARY ${arg_LIBRARY} NO_CACHE)
    list(APPEND required ${name}_LIBRARY)
  endif()

  find_package_handle_standard_args(${name} REQUIRED_VARS ${required} version VERSION_VAR version)
  set(${name}_FOUND ${${name}_FOUND} PARENT_SCOPE)
  if(${name}_FOUND AND NOT TARGET ${name}::${name})
    add_library(${name}::${name} INTERFACE IMPORTED)
    target_include_directories(${name}::${name} INTERFACE ${${name}_INCLUDE_DIR})
    target_link_libraries(${name}::${name} INTERFACE ${${name}_LIBRARY})
  endif()
endfunction()
