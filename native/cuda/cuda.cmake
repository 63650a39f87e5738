include(cuda/enable.cmake)
if(NOT cudart_folder)
  return()
endif()

file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cu ops/*/cuda*.cu)
add_library(safe_plugins_cuda SHARED ${cuda_sources})
target_link_libraries(safe_plugins_cuda PRIVATE safe_runtime ${SP_CUDART})
target_compile_definitions(safe_plugins_cuda PRIVATE SP_TARGET=cuda)
target_compile_options(safe_plugins_cuda PRIVATE
  --threads=2 --fmad=false -Xcompiler=-fno-exceptions,-fno-rtti,-fno-threadsafe-statics,-Wall,-Wextra)
set_target_properties(safe_plugins_cuda PROPERTIES CUDA_RUNTIME_LIBRARY None)

# The runtime is looked for where pip puts CUDA 13's and 12's, then where the build found it.
if(SP_PYTHON_PACKAGE)
  set(pip_folders "$ORIGIN/../../nvidia/cu13/lib" "$ORIGIN/../../nvidia/cuda_runtime/lib")
endif()
set_property(TARGET safe_plugins_cuda PROPERTY INSTALL_RPATH ${pip_folders} ${cudart_folder})
install_library(safe_plugins_cuda)
