# The CPU kernels are compiled once per instruction set, each in its own namespace. A new one needs
# a line here, a header of primitives named after it, and an entry in dispatch.cpp.
file(GLOB cpu_kernel_sources CONFIGURE_DEPENDS ops/*/cpu*.cpp)

function(add_cpu_backend name)
  add_library(cpu_${name} OBJECT cpu/backend.cpp ${cpu_kernel_sources})
  target_link_libraries(cpu_${name} PRIVATE safe_runtime)
  target_compile_definitions(cpu_${name} PRIVATE SP_TARGET=${name} SP_TARGET_NAME="${name}"
                                                 SP_PRIMITIVES="cpu/${name}.hpp")
  target_compile_options(cpu_${name} PRIVATE ${ARGN})
  target_link_libraries(safe_plugins PRIVATE cpu_${name})
  string(TOUPPER ${name} upper_name)
  target_compile_definitions(safe_plugins PRIVATE SP_HAS_${upper_name})
endfunction()

target_sources(safe_plugins PRIVATE cpu/dispatch.cpp)
add_cpu_backend(portable -O1)  # it is there to be right, and takes the longest to compile
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_cpu_backend(avx2 -mavx2 -mfma -mf16c)
  add_cpu_backend(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mbmi2 -mfma -mf16c)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_cpu_backend(neon)
endif()
