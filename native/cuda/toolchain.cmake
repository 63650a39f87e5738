# Finds nvcc: the one that the user names, the system's, or the one that pip installed beside the
# Python that runs the build. Leaves CMAKE_CUDA_COMPILER false if there is none.
include(CheckLanguage)
if(NOT CMAKE_CUDA_COMPILER)
  unset(CMAKE_CUDA_COMPILER CACHE)  # a failed search is cached, and nvcc may have come since
  check_language(CUDA)
endif()

if(NOT CMAKE_CUDA_COMPILER)
  find_package(Python COMPONENTS Interpreter QUIET)
  if(EXISTS ${Python_SITEARCH}/nvidia/cu13/bin/nvcc)
    set(CMAKE_CUDA_COMPILER ${Python_SITEARCH}/nvidia/cu13/bin/nvcc)
    set(CMAKE_CUDA_COMPILER ${CMAKE_CUDA_COMPILER} CACHE FILEPATH "CUDA compiler" FORCE)
  endif()
endif()

# nvcc looks for its libraries in lib64, and pip's are in lib.
if(CMAKE_CUDA_COMPILER MATCHES "^(.*/nvidia/cu13)/bin/nvcc$")
  string(APPEND CMAKE_CUDA_FLAGS " -L${CMAKE_MATCH_1}/lib")
endif()
