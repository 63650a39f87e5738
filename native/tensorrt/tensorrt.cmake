# The TensorRT plugin library. It allocates and throws inside, so it is apart from the kernel
# libraries. It needs TensorRT's headers, and links none of TensorRT's libraries.
include(tensorrt/headers.cmake)
if(NOT tensorrt_include)
  return()
endif()

file(GLOB tensorrt_sources CONFIGURE_DEPENDS tensorrt/*.cpp)
add_library(safe_plugins_tensorrt SHARED ${tensorrt_sources})
target_include_directories(safe_plugins_tensorrt PRIVATE . include)
target_include_directories(safe_plugins_tensorrt SYSTEM PRIVATE
  "${tensorrt_include}" ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_compile_options(safe_plugins_tensorrt PRIVATE -Wall -Wextra -Wshadow)
# It stays in memory once opened, because a registry may point at its creators.
target_link_options(safe_plugins_tensorrt PRIVATE LINKER:--no-undefined LINKER:-z,nodelete
  "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map")
target_link_libraries(safe_plugins_tensorrt PRIVATE safe_plugins safe_plugins_cuda ${CMAKE_DL_LIBS})
set_target_properties(safe_plugins_tensorrt PROPERTIES INSTALL_RPATH "$ORIGIN")
install_library(safe_plugins_tensorrt)
install(FILES tensorrt/safe_plugins_tensorrt.h TYPE INCLUDE)
