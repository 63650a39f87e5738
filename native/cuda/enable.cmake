# Enables CUDA and sets cudart_folder, unless it is not wanted or there is no nvcc.
set(SP_CUDA AUTO CACHE STRING "Build the CUDA kernels: ON, OFF, or AUTO if nvcc is found")
set(SP_CUDA_ARCHITECTURES "" CACHE STRING
    "As CMAKE_CUDA_ARCHITECTURES; if empty, Ampere to Blackwell, as far as nvcc knows them")

if(SP_CUDA)
  include(${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake)
endif()
if(NOT SP_CUDA OR NOT CMAKE_CUDA_COMPILER)
  if(SP_CUDA STREQUAL AUTO)
    message(WARNING "No nvcc was found, so ${PROJECT_NAME} is built for the CPU only.")
  elseif(SP_CUDA)
    message(FATAL_ERROR "SP_CUDA is ${SP_CUDA}, but no nvcc was found.")
  endif()
  return()
endif()

if(NOT SP_CUDA_ARCHITECTURES)
  # Hopper's PTX serves every later GPU. Thor is 101 in CUDA 12, and 110 in CUDA 13.
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known
                  COMMAND_ERROR_IS_FATAL ANY)
  set(SP_CUDA_ARCHITECTURES 80-real 87-real 89-real 90)
  foreach(number 100 101 110 120)
    if(known MATCHES "sm_${number}\n")
      list(APPEND SP_CUDA_ARCHITECTURES ${number}-real)
    endif()
  endforeach()
  # From the newest one's PTX, `fuzz --library` tells a struct's members from its padding.
  list(TRANSFORM SP_CUDA_ARCHITECTURES REPLACE "-real" "" AT -1)
endif()
message(STATUS "CUDA architectures: ${SP_CUDA_ARCHITECTURES}")
set(CMAKE_CUDA_ARCHITECTURES ${SP_CUDA_ARCHITECTURES})
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
enable_language(CUDA)

# The static runtime would bring malloc, locks and dlopen into the library. pip's dynamic one has no
# unversioned name.
find_library(SP_CUDART NAMES cudart libcudart.so.13 REQUIRED
             HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/lib)
cmake_path(GET SP_CUDART PARENT_PATH cudart_folder)
