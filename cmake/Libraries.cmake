# One static library for each folder of src/, and weft::weft, the shared library made of them all.

# The sources under the given folders that suit this build. A new file needs no edit here.
function(weft_glob result)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${patterns})
  if(NOT WEFT_VULKAN)
    list(FILTER sources EXCLUDE REGEX "vulkan")
  endif()
  if(NOT WEFT_WEBGPU)
    list(FILTER sources EXCLUDE REGEX "webgpu")
  endif()
  if(WIN32)
    list(FILTER sources EXCLUDE REGEX "_posix\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "_windows\\.cpp$")
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

if(WEFT_WEBGPU)
  # wgpu-native is opened by name, so its folder must be among those that a program searches.
  cmake_path(GET WgpuNative_LIBRARY PARENT_PATH wgpu_folder)
  list(APPEND CMAKE_BUILD_RPATH ${wgpu_folder})
endif()

add_library(weft_shared SHARED)
add_library(weft::weft ALIAS weft_shared)
set_target_properties(weft_shared PROPERTIES
  OUTPUT_NAME weft EXPORT_NAME weft WINDOWS_EXPORT_ALL_SYMBOLS ON
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(weft_shared PUBLIC cxx_std_20)
target_include_directories(weft_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

function(weft_library folder)
  weft_glob(sources src/${folder})
  add_library(weft_${folder} STATIC ${sources})
  target_link_libraries(weft_${folder} PUBLIC weft_settings ${ARGN})
  target_sources(weft_shared PRIVATE $<TARGET_OBJECTS:weft_${folder}>)
  target_link_libraries(weft_shared PRIVATE weft_${folder})
endfunction()

weft_library(core fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
weft_library(lang weft_core SpirvHeaders::SpirvHeaders)
weft_library(backend weft_lang hwy::hwy)
weft_library(kernels weft_backend)
weft_library(graph weft_kernels)
weft_library(plan weft_graph)
weft_library(ops weft_plan)
weft_library(nn weft_ops)
weft_library(io weft_core simdjson::simdjson CURL::libcurl)
weft_library(text weft_io Pcre2::Pcre2 Utf8proc::Utf8proc)
weft_library(models weft_nn weft_text)
weft_library(diagnostics weft_nn)

# The self-test's cases are slow to optimise, and spend their time in the functions that they call.
weft_glob(case_sources src/diagnostics/cases)
set_source_files_properties(${case_sources} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<BOOL:${MSVC}>>:-O0>)

if(WEFT_VULKAN)
  # Headers only. The loader is opened at run time, so Weft starts on a machine without one.
  target_link_libraries(weft_backend PUBLIC Vulkan::Headers Vma::Vma)
endif()
if(WEFT_WEBGPU)
  cmake_path(GET WgpuNative_LIBRARY FILENAME wgpu_name)
  target_link_libraries(weft_backend PUBLIC WgpuNative::Headers)
  set_source_files_properties(src/backend/builtin.cpp PROPERTIES COMPILE_DEFINITIONS WEFT_WEBGPU=1)
  set_source_files_properties(src/backend/webgpu/native/api.cpp PROPERTIES
    COMPILE_DEFINITIONS WEFT_WGPU_LIBRARY="${wgpu_name}")
endif()
