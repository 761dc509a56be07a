# Sets `weft_missing`, and keeps nothing that it found. A fetch may bring a second copy of a library,
# such as zlib. Programs then load that one, so they must be built against it too.

get_directory_property(cached_before CACHE_VARIABLES)
weft_find_dependencies(QUIET)
set(weft_missing ${weft_missing} PARENT_SCOPE)

if(weft_missing)
  get_directory_property(cached CACHE_VARIABLES)
  list(REMOVE_ITEM cached ${cached_before})
  foreach(name IN LISTS cached)
    unset(${name} CACHE)
  endforeach()
endif()
