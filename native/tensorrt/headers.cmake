# Sets tensorrt_include to the folder of TensorRT's headers: the one that the user names, or else the
# first usable one under TensorRT_ROOT or the system's folders. Leaves it false if there is none.
set(SP_TENSORRT_INCLUDE "" CACHE PATH "The folder of NvInferRuntime.h; or set it in the environment")
set(named "${SP_TENSORRT_INCLUDE}")
if(NOT named)
  set(named "$ENV{SP_TENSORRT_INCLUDE}")
endif()

if(named AND NOT EXISTS "${named}/NvInferRuntime.h")
  message(FATAL_ERROR "SP_TENSORRT_INCLUDE is ${named}, which has no NvInferRuntime.h.")
endif()
if(NOT cudart_folder)
  if(named)
    message(WARNING "The TensorRT library needs the CUDA kernels, so it is not built either.")
  endif()
  return()
endif()

# The plugin interface came with TensorRT 10. TensorRT-RTX has it too, under other version numbers.
function(check_tensorrt_headers result folder)
  try_compile(is_usable
    SOURCE_FROM_CONTENT check.cpp [[
      #include <NvInferRuntime.h>
      int main() { return sizeof(nvinfer1::IPluginV3OneBuild); }
    ]]
    NO_CACHE
    CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${folder};${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}")
  if(NOT is_usable)
    message(WARNING "The headers in ${folder} are not those of TensorRT 10 or later.")
  endif()
  set(${result} ${is_usable} PARENT_SCOPE)
endfunction()

if(named)
  check_tensorrt_headers(is_usable "${named}")
  if(NOT is_usable)
    message(FATAL_ERROR "SP_TENSORRT_INCLUDE names headers that cannot be used.")
  endif()
  set(tensorrt_include "${named}")
else()
  find_path(tensorrt_include NvInferRuntime.h NO_CACHE VALIDATOR check_tensorrt_headers
            HINTS ${TensorRT_ROOT} ENV TensorRT_ROOT PATH_SUFFIXES include)
endif()
message(STATUS "TensorRT's headers: ${tensorrt_include}")
