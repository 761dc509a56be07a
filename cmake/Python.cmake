# The Python package, importable from PROJECT_BINARY_DIR/python.
#
# weft._core uses only Python's stable ABI (nanobind's split mode). What depends on the version of
# Python is nanobind's own core, weft._nanobind, and that is built twice: for the Python that builds
# it, and against the stable ABI of 3.12, the first that has all it needs.

cmake_path(REPLACE_FILENAME WEFT_PREFIX nanobind OUTPUT_VARIABLE nanobind_folder)
set(package ${PROJECT_BINARY_DIR}/python/weft)

function(weft_require_fetching what)
  if(NOT WEFT_FETCH_DEPENDENCIES)
    message(FATAL_ERROR "The Python package needs ${what}. "
      "Install that, or configure with -DWEFT_FETCH_DEPENDENCIES=ON.")
  endif()
endfunction()

function(weft_fetch_python_headers version result)
  cmake_path(REPLACE_FILENAME WEFT_PREFIX python${version} OUTPUT_VARIABLE prefix)
  set(headers ${prefix}/include/python${version})
  if(NOT EXISTS ${headers}/Python.h)
    weft_require_fetching("the headers of Python ${version}")
    weft_conda_install(${prefix} python=${version})
  endif()
  set(${result} ${headers} PARENT_SCOPE)
endfunction()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
if(NOT Python_Development.Module_FOUND)
  weft_fetch_python_headers(${Python_VERSION_MAJOR}.${Python_VERSION_MINOR} Python_INCLUDE_DIR)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()

set(stable_headers ${Python_INCLUDE_DIRS})
if(Python_VERSION VERSION_LESS 3.12)
  weft_fetch_python_headers(3.12 stable_headers)
endif()

find_package(nanobind 3.1 CONFIG QUIET PATHS ${nanobind_folder} ${Python_SITELIB})
if(NOT nanobind_FOUND)
  weft_require_fetching("nanobind 3.1")
  weft_run(${Python_EXECUTABLE} -m pip install --quiet --target ${nanobind_folder} "nanobind~=3.1.0")
  find_package(nanobind 3.1 CONFIG REQUIRED PATHS ${nanobind_folder})
endif()

weft_glob(sources python/src)
nanobind_add_module(weft_python_core ${sources}
  BACKEND_MODULE weft._nanobind STABLE_ABI_VERSION 3.11 NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS)
target_include_directories(weft_python_core PRIVATE python/src)
target_link_libraries(weft_python_core PRIVATE weft_shared weft_settings weft_quick_to_compile fmt::fmt)
target_precompile_headers(weft_python_core PRIVATE <nanobind/nanobind.h> ${weft_standard_headers})
weft_unity(weft_python_core)
set_target_properties(weft_python_core PROPERTIES OUTPUT_NAME _core LINK_DEPENDS_NO_SHARED ON)

nanobind_add_backend(_nanobind NB_SUPPRESS_WARNINGS)
# Its files are written to compile as one, too.
if(TARGET nanobind-static-fa)
  set_target_properties(nanobind-static-fa PROPERTIES UNITY_BUILD ${WEFT_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endif()

add_library(weft_python_stable MODULE ${NB_DIR}/src/nb_backend.cpp ${NB_DIR}/src/nb_combined.cpp)
target_include_directories(weft_python_stable SYSTEM PRIVATE
  ${stable_headers} ${NB_DIR}/include ${NB_DIR}/ext/robin_map/include)
target_compile_definitions(weft_python_stable PRIVATE
  Py_LIMITED_API=0x030C0000 NB_BUILD NB_BACKEND_NAME=_nanobind)
target_compile_options(weft_python_stable PRIVATE $<$<NOT:$<BOOL:${MSVC}>>:-fno-strict-aliasing>)
set_target_properties(weft_python_stable PROPERTIES OUTPUT_NAME _nanobind)
nanobind_extension_abi3(weft_python_stable)
nanobind_link_options(weft_python_stable)
nanobind_set_visibility(weft_python_stable)

set(python_modules weft_python_core _nanobind weft_python_stable)
set_target_properties(${python_modules} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
add_custom_target(weft_python ALL)
add_dependencies(weft_python ${python_modules})

# Links, so that an edit to the Python needs no build.
function(weft_link_into_package original name)
  if(NOT IS_SYMLINK ${package}/${name})
    cmake_path(GET name PARENT_PATH folder)
    file(MAKE_DIRECTORY ${package}/${folder})
    file(CREATE_LINK ${original} ${package}/${name} SYMBOLIC)
  endif()
endfunction()

file(GLOB_RECURSE links ${package}/*.py)
foreach(link IN LISTS links)
  if(NOT EXISTS ${link})
    file(REMOVE ${link})
  endif()
endforeach()
file(GLOB_RECURSE python_files RELATIVE ${PROJECT_SOURCE_DIR}/python/weft CONFIGURE_DEPENDS
  python/weft/*.py python/weft/py.typed)
foreach(name IN LISTS python_files)
  weft_link_into_package(${PROJECT_SOURCE_DIR}/python/weft/${name} ${name})
endforeach()
weft_link_into_package(${PROJECT_BINARY_DIR}/weft _native/weft)

# PyTorch finds its back ends in the metadata of distributions, so the build folder poses as one.
set(metadata ${PROJECT_BINARY_DIR}/python/weft_build-0.dist-info)
file(STRINGS pyproject.toml entry_point REGEX "^weft = .weft[.]_torch")
string(REPLACE "\"" "" entry_point "${entry_point}")
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: weft-build\nVersion: 0\n")
file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]\n${entry_point}\n")

file(GLOB stub_patterns CONFIGURE_DEPENDS python/*.patterns)
list(TRANSFORM stub_patterns PREPEND --pattern-file= OUTPUT_VARIABLE stub_options)
add_custom_command(OUTPUT python/stubs.stamp
  COMMAND ${CMAKE_COMMAND} -E env --modify PYTHONPATH=path_list_prepend:${NB_DIR}
    ${Python_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/wheel/write_stubs.py ${package} ${stub_options}
  COMMAND ${CMAKE_COMMAND} -E touch python/stubs.stamp
  DEPENDS ${python_modules} ${stub_patterns} cmake/wheel/write_stubs.py VERBATIM)
# Python cannot load a sanitized library unless it starts with the sanitizer's runtime.
if(NOT WEFT_SANITIZE)
  add_custom_target(weft_python_stubs ALL DEPENDS python/stubs.stamp)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/wheel/Contents.cmake)
