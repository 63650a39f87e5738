# The CUDA kernels as host programs, once for each kind of instrumentation. Nothing here is installed.
cmake_minimum_required(VERSION 3.25)
project(cuda_executor LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
cmake_path(SET native NORMALIZE ${PROJECT_SOURCE_DIR}/../../../native)
cmake_path(SET runner NORMALIZE ${native}/../harness/runner)
cmake_path(SET executor NORMALIZE ${native}/../harness/executor)
file(GLOB core_sources CONFIGURE_DEPENDS ${native}/core/*.cpp)
file(GLOB rules_sources CONFIGURE_DEPENDS ${native}/ops/*/rules.cpp)
file(GLOB cuda_sources CONFIGURE_DEPENDS ${native}/cuda/*.cu ${native}/ops/*/cuda*.cu)
set_source_files_properties(${cuda_sources} planted.cu PROPERTIES LANGUAGE CXX)

# The executor comes first, so that its cuda/platform.cuh is the one found.
include_directories(${executor} ${native} ${native}/include ${runner})
add_compile_definitions(SP_TARGET=cuda)
add_compile_options(-g1 -fno-exceptions -fno-rtti -fno-strict-aliasing -fno-math-errno
                    -ffp-contract=off -Wall -Wextra -Wno-unknown-pragmas)

# The life cycle has sanitizer tests of its own, so one plain build serves every program.
add_library(life_cycle OBJECT ${core_sources} ${rules_sources})
set_target_properties(life_cycle PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(${rules_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set(address_options -Og -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
set(thread_options -Og -fsanitize=thread)
set(COUNTERS --coverage CACHE STRING "The compiler's options that count what runs")
# A sanitizer's checks, or a function inlined by force, would count as branches of the source.
set(coverage_options -O0 ${COUNTERS} -Dalways_inline=)

foreach(kind address thread coverage)
  add_library(executor_${kind} OBJECT ${executor}/executor.cpp ${executor}/shared_memory.cpp)
  target_compile_definitions(executor_${kind} PRIVATE EXECUTOR_KIND=${kind})
  target_compile_options(executor_${kind}
    PRIVATE -O3 -fno-builtin -fcf-protection=none
            $<$<CXX_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>
    INTERFACE ${${kind}_options})
  target_link_options(executor_${kind} INTERFACE ${${kind}_options})

  add_executable(runner_${kind} ${cuda_sources} ${executor}/device.cpp ${runner}/runner.cpp)
  target_link_libraries(runner_${kind} executor_${kind} life_cycle)
  add_executable(planted_${kind} planted.cu)
  target_link_libraries(planted_${kind} executor_${kind})
endforeach()

# Preloaded, this takes the place of libsafe_plugins_cuda. Sanitizers cannot start that late, so it is
# built as for coverage, without the counters.
add_library(executor_kernels SHARED ${cuda_sources} ${executor}/executor.cpp ${executor}/shared_memory.cpp)
target_compile_definitions(executor_kernels PRIVATE EXECUTOR_KIND=coverage)
target_compile_options(executor_kernels PRIVATE -O0 -Dalways_inline= -fvisibility=hidden -fcf-protection=none)
