# Installs conda-forge packages into a private prefix, with whichever tool the machine has.
# As a script: cmake -D PREFIX=FOLDER -D PACKAGES=LIST_FILE -P Conda.cmake

cmake_minimum_required(VERSION 3.25)

function(weft_run)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT status EQUAL 0)
    list(JOIN ARGN " " command)
    message(FATAL_ERROR "Could not fetch Weft's dependencies. Check the network and try again.\n"
      "  ${command}\n${output}")
  endif()
endfunction()

function(weft_install_with_conda conda prefix)
  set(verb create)
  if(EXISTS ${prefix}/conda-meta/history)
    set(verb install)
  endif()
  # Python compiles the few modules that get imported; micromamba would compile thousands.
  weft_run(${CMAKE_COMMAND} -E env MAMBA_COMPILE_PYC=false ${conda} ${verb} --yes --quiet --prefix ${prefix}
    --override-channels --channel conda-forge ${ARGN})
endfunction()

function(weft_install_with_rattler prefix)
  find_program(python NAMES ${Python_EXECUTABLE} python3 python NO_CACHE)
  if(NOT python)
    message(FATAL_ERROR "To fetch its dependencies, Weft needs micromamba, mamba, conda, or Python "
      "with pip. Install one of them, or these libraries: ${ARGN}")
  endif()
  cmake_path(REPLACE_FILENAME prefix rattler OUTPUT_VARIABLE rattler)
  set(python_with_rattler ${CMAKE_COMMAND} -E env --modify PYTHONPATH=path_list_prepend:${rattler} ${python})
  execute_process(COMMAND ${python_with_rattler} -c "import rattler" RESULT_VARIABLE missing ERROR_QUIET)
  if(missing)
    weft_run(${python} -m pip install --quiet --target ${rattler} "py-rattler~=0.30.0")
  endif()
  weft_run(${python_with_rattler} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/rattler_install.py ${prefix} ${ARGN})
endfunction()

function(weft_conda_install prefix)
  list(JOIN ARGN " " names)
  message(STATUS "Fetching from conda-forge into ${prefix}: ${names}")
  # Build folders share a prefix, and prefixes share the installer and its cache of packages.
  cmake_path(REPLACE_FILENAME prefix conda.lock OUTPUT_VARIABLE lock)
  file(LOCK ${lock} GUARD FUNCTION)
  find_program(conda NAMES micromamba mamba conda NO_CACHE)
  if(conda)
    weft_install_with_conda(${conda} ${prefix} ${ARGN})
  else()
    weft_install_with_rattler(${prefix} ${ARGN})
  endif()
endfunction()

if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  file(STRINGS ${PACKAGES} packages REGEX "^[^#]")
  cmake_path(ABSOLUTE_PATH PREFIX)
  weft_conda_install(${PREFIX} ${packages})
endif()
