# The libraries for TensorRT. They allocate at set-up, so they are apart from the kernel libraries.
include(tensorrt/headers.cmake)
if(NOT tensorrt_include)
  return()
endif()

# libsafe_plugins does not export its own.
add_library(messages OBJECT core/report.cpp)
target_link_libraries(messages PRIVATE safe_runtime)

include(tensorrt/libraries.cmake)
sp_add_tensorrt_libraries(safe_plugins INCLUDE "${tensorrt_include}" NAMESPACES safe_plugins
                          LINK safe_plugins safe_plugins_cuda messages ${SP_CUDART})

get_target_property(cudart_folders safe_plugins_cuda INSTALL_RPATH)
foreach(library safe_plugins_tensorrt safe_plugins_safety safe_plugins_safety_runtime)
  if(TARGET ${library})
    set_property(TARGET ${library} PROPERTY INSTALL_RPATH "$ORIGIN" ${cudart_folders})
    install_library(${library})
  endif()
endforeach()
install(FILES tensorrt/safe_plugins_tensorrt.h TYPE INCLUDE)
