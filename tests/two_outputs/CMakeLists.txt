# The life cycle and the device layers of native/, around one operator that only the tests have.
cmake_minimum_required(VERSION 3.25)
project(two_outputs LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
cmake_path(SET native NORMALIZE ${PROJECT_SOURCE_DIR}/../../native)
cmake_path(SET runner NORMALIZE ${native}/../harness/runner)
cmake_path(SET executor NORMALIZE ${native}/../harness/executor)
set(operator ops/add_and_shift)

# This folder comes first, so that its core/operators.hpp is the one found.
include_directories(. ${executor} ${native} ${native}/include ${runner})
add_compile_options(-fno-exceptions -fno-rtti -fno-strict-aliasing -ffp-contract=off -Wall -Wextra
                    -Wno-unknown-pragmas)

file(GLOB core_sources CONFIGURE_DEPENDS ${native}/core/*.cpp)
add_library(core OBJECT ${core_sources})
set_target_properties(core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_library(safe_plugins SHARED ${operator}/rules.cpp ${native}/cpu/dispatch.cpp)
target_link_libraries(safe_plugins PRIVATE core)
# Or the loader would take it for the package's library, in a process that has both.
set_target_properties(safe_plugins PROPERTIES NO_SONAME ON)

function(add_cpu_backend name)
  add_library(cpu_${name} OBJECT ${native}/cpu/backend.cpp ${operator}/cpu.cpp)
  target_compile_definitions(cpu_${name} PRIVATE SP_TARGET=${name} SP_TARGET_NAME="${name}"
                                                 SP_PRIMITIVES="cpu/${name}.hpp")
  target_compile_options(cpu_${name} PRIVATE -O1 ${ARGN})
  target_link_libraries(safe_plugins PRIVATE cpu_${name})
  string(TOUPPER ${name} upper_name)
  target_compile_definitions(safe_plugins PRIVATE SP_HAS_${upper_name})
endfunction()
add_cpu_backend(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_cpu_backend(avx2 -mavx2 -mfma -mf16c)
  add_cpu_backend(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mbmi2 -mfma -mf16c)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_cpu_backend(neon)
endif()

find_package(Threads REQUIRED)
add_library(safe_plugins_threads SHARED ${native}/threads/pool.cpp)
target_link_libraries(safe_plugins_threads PRIVATE Threads::Threads)
foreach(header safe_plugins.h safe_plugins_threads.h)
  file(CREATE_LINK ${native}/include/${header} ${PROJECT_BINARY_DIR}/${header} SYMBOLIC)
endforeach()
add_custom_target(libraries DEPENDS safe_plugins safe_plugins_threads)

add_library(runner OBJECT ${runner}/runner.cpp)
add_executable(cpu_runner ${runner}/cpu.cpp)
target_link_libraries(cpu_runner PRIVATE runner safe_plugins safe_plugins_threads)

set(cuda_sources ${native}/cuda/backend.cu ${operator}/cuda.cu)
set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CXX)
add_subdirectory(../cuda/executor executor EXCLUDE_FROM_ALL)
add_executable(cuda_runner ${cuda_sources} ${executor}/device.cpp)
target_compile_definitions(cuda_runner PRIVATE SP_TARGET=cuda)
target_link_libraries(cuda_runner PRIVATE runner executor_address safe_plugins)
