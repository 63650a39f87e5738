# sp_add_tensorrt_libraries(<prefix> INCLUDE <TensorRT's headers> LINK <libraries>...
#                           [NAMESPACES <namespace>...])
#
# Makes the adapters of whichever plugins the libraries list through safe_plugins.h:
#
#   <prefix>_tensorrt        for standard TensorRT
#   <prefix>_safety          to build and check safe engines   } where the headers of the safe
#   <prefix>_safety_runtime  to run them                       } interfaces are
#
# The libraries give the life cycle, sp_cuda_backend, core/report.cpp and the CUDA runtime. Those
# that are linked in are not exported, so any number of such adapters can share a process. The default
# namespace is the empty one, which the safe libraries always serve. None links a library of TensorRT.
function(sp_add_tensorrt_libraries prefix)
  cmake_parse_arguments(PARSE_ARGV 1 given "" INCLUDE "LINK;NAMESPACES")
  if(NOT "${given_NAMESPACES}" MATCHES "^[A-Za-z0-9_.:;-]*$")
    message(FATAL_ERROR "A namespace has only letters, digits and _.:- but got ${given_NAMESPACES}.")
  endif()
  string(REPLACE ";" "\",\"" namespaces "\"${given_NAMESPACES}\"")
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(headers "${given_INCLUDE}" ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})

  add_library(${prefix}_adapter_options INTERFACE)
  target_include_directories(${prefix}_adapter_options INTERFACE ${here}/.. ${here}/../include)
  target_include_directories(${prefix}_adapter_options SYSTEM INTERFACE ${headers})
  target_compile_features(${prefix}_adapter_options INTERFACE cxx_std_17)
  # TensorRT may ask a plugin for its dynamic type.
  target_compile_options(${prefix}_adapter_options INTERFACE -frtti -Wall -Wextra -Wshadow)
  # Each stays in memory once opened, because a registry may point at its creators.
  target_link_options(${prefix}_adapter_options INTERFACE LINKER:--no-undefined LINKER:--as-needed
    LINKER:-z,nodelete LINKER:-z,now LINKER:--version-script=${here}/exports.map)

  macro(sp_add_adapter_part name kind exceptions)
    add_library(${prefix}_${name} ${kind} ${ARGN})
    add_library(${prefix}_${name}_exceptions INTERFACE)
    target_compile_options(${prefix}_${name}_exceptions INTERFACE ${exceptions})
    target_link_libraries(${prefix}_${name}
      PRIVATE ${given_LINK} ${prefix}_adapter_options ${prefix}_${name}_exceptions)
    target_compile_definitions(${prefix}_${name} PRIVATE "SP_NAMESPACES=${namespaces}")
    set_target_properties(${prefix}_${name} PROPERTIES
      POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  endmacro()

  sp_add_adapter_part(layer OBJECT -fno-exceptions ${here}/fields.cpp ${here}/layer.cpp)
  sp_add_adapter_part(layer_building OBJECT -fno-exceptions ${here}/layer_building.cpp)

  file(GLOB standard CONFIGURE_DEPENDS ${here}/standard/*.cpp)
  sp_add_adapter_part(tensorrt SHARED -fexceptions ${standard})
  target_link_libraries(${prefix}_tensorrt
    PRIVATE ${prefix}_layer ${prefix}_layer_building ${CMAKE_DL_LIBS})

  if(NOT EXISTS "${given_INCLUDE}/NvInferSafePlugin.h"
     OR NOT EXISTS "${given_INCLUDE}/NvInferConsistency.h")
    message(STATUS "${given_INCLUDE} lacks the safe headers, so ${prefix}_safety is not built.")
    return()
  endif()
  set(safe ${here}/safe)
  sp_add_adapter_part(safe_plugin OBJECT -fno-exceptions
    ${safe}/creator.cpp ${safe}/descriptors.cpp ${safe}/runtime_plugin.cpp)
  sp_add_adapter_part(safety SHARED -fno-exceptions ${safe}/build_plugin.cpp ${safe}/checker.cpp)
  sp_add_adapter_part(safety_runtime SHARED -fno-exceptions ${safe}/runtime_only.cpp)
  target_link_libraries(${prefix}_safety
    PRIVATE ${prefix}_layer ${prefix}_layer_building ${prefix}_safe_plugin)
  target_link_libraries(${prefix}_safety_runtime PRIVATE ${prefix}_layer ${prefix}_safe_plugin)
endfunction()
