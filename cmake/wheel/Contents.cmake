# The install component `python`: what a wheel holds before auditwheel adds the third-party
# libraries. Binaries are copied as they are, because auditwheel follows their search paths to those
# libraries, and then drops each entry that leads out of the wheel.

set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
set_property(TARGET _nanobind weft_python_stable PROPERTY BUILD_RPATH "")
set_property(TARGET weft_python_core PROPERTY BUILD_RPATH $ORIGIN/_native)
set_property(TARGET weft_shared weft_cli PROPERTY BUILD_RPATH $ORIGIN ${CMAKE_BUILD_RPATH})

install(DIRECTORY python/weft DESTINATION . ${in_wheel} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${package} DESTINATION . ${in_wheel} FILES_MATCHING PATTERN *.pyi)
foreach(module IN LISTS python_modules)
  install(PROGRAMS $<TARGET_FILE:${module}> DESTINATION weft ${in_wheel})
endforeach()
install(PROGRAMS $<TARGET_FILE:weft_cli> ${weft_opened_libraries} DESTINATION weft/_native ${in_wheel})
install(PROGRAMS $<TARGET_FILE:weft_shared> RENAME $<TARGET_SONAME_FILE_NAME:weft_shared>
  DESTINATION weft/_native ${in_wheel})

set(licenses weft/_native/licenses)
file(GLOB nanobind_license ${NB_DIR}/../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_license} DESTINATION ${licenses}/nanobind ${in_wheel})
# Its licence is the comment that it starts with.
install(FILES ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h
  DESTINATION ${licenses}/robin-map ${in_wheel})

list(TRANSFORM weft_dependencies REPLACE "^.* " "" OUTPUT_VARIABLE conda_names)
list(TRANSFORM conda_names REPLACE "[<>=][^,]*,?" " ")
list(REMOVE_ITEM conda_names "doctest ")
list(JOIN conda_names "" conda_names)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND \"${Python_EXECUTABLE}\" \"${CMAKE_CURRENT_LIST_DIR}/copy_licenses.py\" \"${WEFT_PREFIX}\"
    \"\${CMAKE_INSTALL_PREFIX}/${licenses}\" ${conda_names})" ${in_wheel})
