# An operator is a folder in ops with rules.cpp, and with kernels in cpu*.cpp and cuda*.cu.
include(install.cmake)

# Contraction stays off so that every instruction set rounds alike; kernels write their FMAs out.
add_library(safe_runtime INTERFACE)
target_include_directories(safe_runtime INTERFACE . include)
target_compile_options(safe_runtime INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-math-errno;-ffp-contract=off>"
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wvla>")
# Lazy binding would run the dynamic linker inside a first enqueue, on the caller's stack.
target_link_options(safe_runtime INTERFACE LINKER:--no-undefined LINKER:--as-needed LINKER:-z,now)

file(GLOB life_cycle_sources CONFIGURE_DEPENDS core/*.cpp ops/*/rules.cpp)
add_library(life_cycle OBJECT ${life_cycle_sources})
target_link_libraries(life_cycle PUBLIC safe_runtime)

add_library(safe_plugins SHARED)
target_link_libraries(safe_plugins PRIVATE life_cycle)
install_library(safe_plugins)
install(DIRECTORY include/ TYPE INCLUDE)

include(cpu/cpu.cmake)
include(threads/threads.cmake)
include(cuda/cuda.cmake)
include(tensorrt/tensorrt.cmake)
include(python/python.cmake)
