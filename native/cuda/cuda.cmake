set(SP_CUDA AUTO CACHE STRING "Build the CUDA kernels: ON, OFF, or AUTO if nvcc is found")
set(SP_CUDA_ARCHITECTURES "80-real;87-real;89-real;90" CACHE STRING
    "As CMAKE_CUDA_ARCHITECTURES; the default ends with PTX for later GPUs")

if(SP_CUDA)
  include(cuda/toolchain.cmake)
endif()
if(NOT SP_CUDA OR NOT CMAKE_CUDA_COMPILER)
  if(SP_CUDA STREQUAL AUTO)
    message(WARNING "No nvcc was found, so safe-plugins is built for the CPU only.")
  elseif(SP_CUDA)
    message(FATAL_ERROR "SP_CUDA is ${SP_CUDA}, but no nvcc was found.")
  endif()
  return()
endif()

set(CMAKE_CUDA_ARCHITECTURES ${SP_CUDA_ARCHITECTURES})
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
enable_language(CUDA)

# The static runtime would bring malloc, locks and dlopen into the library. pip's dynamic one has no
# unversioned name.
find_library(SP_CUDART NAMES cudart libcudart.so.13 REQUIRED
             HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/lib)

file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cu ops/*/cuda*.cu)
add_library(safe_plugins_cuda SHARED ${cuda_sources})
target_link_libraries(safe_plugins_cuda PRIVATE safe_runtime ${SP_CUDART})
target_compile_definitions(safe_plugins_cuda PRIVATE SP_TARGET=cuda)
target_compile_options(safe_plugins_cuda PRIVATE
  --fmad=false -Xcompiler=-fno-exceptions,-fno-rtti,-fno-threadsafe-statics,-Wall,-Wextra)
set_target_properties(safe_plugins_cuda PROPERTIES
  CUDA_RUNTIME_LIBRARY None
  INSTALL_RPATH "$ORIGIN/../../nvidia/cu13/lib"
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS safe_plugins_cuda DESTINATION ${SP_LIBRARY_DIR})
