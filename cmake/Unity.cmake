# Compiles the files of a folder several at a time, which shares the work on their templates. So no
# two files of one folder may give the same name to things of their own; `make lint` checks that.

set(weft_files_per_unit 16)

function(weft_unity target)
  if(NOT WEFT_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    # A file that defines a macro stays alone.
    file(STRINGS ${source} macros REGEX "^#define " LIMIT_COUNT 1)
    if(macros)
      continue()
    endif()
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    list(LENGTH files_in_${folder} position)
    list(APPEND files_in_${folder} ${source})
    math(EXPR unit "${position} / ${weft_files_per_unit}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${unit})
  endforeach()
endfunction()
