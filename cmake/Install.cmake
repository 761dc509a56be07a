# Installs the library, its headers, its CMake package and the command. Fetched libraries are copied
# to lib/weft, so the result can be moved and does not need WEFT_PREFIX.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(private_libraries ${CMAKE_INSTALL_LIBDIR}/weft)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
set(origin $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)

# CMake pads the search path of a binary that it will install with empty entries, and those mean the
# current folder. So the library and the command in the build folder are not the ones installed.
set(to_install ${PROJECT_BINARY_DIR}/to-install)

weft_shared_library(weft_shared_installed)
set_target_properties(weft_shared_installed PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${to_install} RUNTIME_OUTPUT_DIRECTORY ${to_install}
  ARCHIVE_OUTPUT_DIRECTORY ${to_install} INSTALL_RPATH ${origin}/weft)
install(TARGETS weft_shared_installed EXPORT weft RUNTIME_DEPENDENCY_SET fetched
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/weft TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# The C++ runtime stays the system's, because the GPU driver shares it.
file(REAL_PATH ${WEFT_PREFIX} real_prefix)
string(REGEX REPLACE "[][+.*()^$?|]" "\\\\\\0" prefix_patterns "${WEFT_PREFIX};${real_prefix}")
install(RUNTIME_DEPENDENCY_SET fetched
  PRE_EXCLUDE_REGEXES "^lib(stdc\\+\\+|gcc_s)\\." "^(api|ext)-ms-"
  POST_INCLUDE_REGEXES ${prefix_patterns}
  POST_EXCLUDE_REGEXES ".*"
  LIBRARY DESTINATION ${private_libraries})

if(weft_opened_libraries)
  # They are opened at run time, so the search above does not see them.
  install(PROGRAMS ${weft_opened_libraries} COMPONENT opened
    DESTINATION $<IF:$<PLATFORM_ID:Windows>,${CMAKE_INSTALL_BINDIR},${private_libraries}>)
endif()

if(TARGET weft_cli)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  add_executable(weft_cli_installed $<TARGET_OBJECTS:weft_cli>)
  get_target_property(cli_libraries weft_cli LINK_LIBRARIES)
  target_link_libraries(weft_cli_installed PRIVATE ${cli_libraries})
  set_target_properties(weft_cli_installed PROPERTIES
    OUTPUT_NAME weft RUNTIME_OUTPUT_DIRECTORY ${to_install} LINKER_LANGUAGE CXX
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${origin}/${bin_to_lib}/weft)
  install(TARGETS weft_cli_installed)
endif()

install(EXPORT weft NAMESPACE weft:: FILE weft-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/weft-config-version.cmake DESTINATION ${package_folder})
