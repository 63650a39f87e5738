# safe_plugins_add_plugin(NAME SPEC file REFERENCE file CPU sources... [CUDA sources...])
#
# Builds a user's kernels into libraries, around rules that are generated from the spec. It needs
# Python_EXECUTABLE to have the package. docs/own-plugins.md lists what it makes.
include_guard(GLOBAL)

# A macro, because CUDA must be enabled in the scope of a file.
macro(safe_plugins_add_plugin name)
  cmake_parse_arguments(sp_plugin "" "SPEC;REFERENCE" "CPU;CUDA" ${ARGN})
  if(sp_plugin_UNPARSED_ARGUMENTS OR NOT (sp_plugin_SPEC AND sp_plugin_REFERENCE AND sp_plugin_CPU))
    message(FATAL_ERROR "safe_plugins_add_plugin takes NAME, SPEC, REFERENCE, CPU and perhaps CUDA.")
  endif()
  if(NOT DEFINED SP_SANITIZERS AND CMAKE_CROSSCOMPILING)
    set(SP_SANITIZERS OFF)
  endif()
  option(SP_SANITIZERS "Build the programs that run the kernels under ASan and TSan" ON)
  option(SP_TENSORRT "Build the TensorRT libraries, if its headers are found" ON)
  if(sp_plugin_CUDA)
    include(${SafePlugins_DIR}/native/cuda/enable.cmake)
    if(SP_TENSORRT)
      include(${SafePlugins_DIR}/native/tensorrt/headers.cmake)
    endif()
  endif()
  _sp_add_plugin(${name})
endmacro()

function(_sp_add_plugin name)
  set(native ${SafePlugins_DIR}/native)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
  set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  cmake_path(ABSOLUTE_PATH sp_plugin_SPEC)
  cmake_path(ABSOLUTE_PATH sp_plugin_REFERENCE)

  # Its files keep their times unless they change, so the manifest is the one sure output.
  set(sources rules.cpp backend.cpp plugin.hpp safe_plugins.h core/operators.hpp
              generated/limits.hpp)
  list(TRANSFORM sources PREPEND ${generated}/)
  add_custom_command(OUTPUT ${generated}/manifest.json BYPRODUCTS ${sources} VERBATIM
    COMMAND ${Python_EXECUTABLE} -m safe_plugins.scaffold generate ${sp_plugin_SPEC} ${generated}
            --interface=${native}/include/safe_plugins.h --reference=${sp_plugin_REFERENCE}
            @${generated}/products.txt
    DEPENDS ${sp_plugin_SPEC} ${generated}/products.txt ${native}/include/safe_plugins.h
    COMMENT "Generating the rules of ${name}")
  add_custom_target(${name}_rules DEPENDS ${generated}/manifest.json)

  # Contraction stays off so that every device rounds alike.
  add_library(${name}_options INTERFACE)
  add_dependencies(${name}_options ${name}_rules)
  target_include_directories(${name}_options INTERFACE ${generated} ${native} ${native}/include)
  target_compile_definitions(${name}_options INTERFACE SP_GENERATED)
  target_compile_options(${name}_options INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-math-errno;-ffp-contract=off;-Wall>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-exceptions,-fno-rtti,-fno-threadsafe-statics>")

  file(GLOB life_cycle ${native}/core/*.cpp ${native}/scaffold/*.cpp)
  list(REMOVE_ITEM life_cycle ${native}/core/field_values.cpp)
  add_library(${name}_life_cycle OBJECT ${life_cycle} ${generated}/rules.cpp)
  target_link_libraries(${name}_life_cycle PRIVATE ${name}_options)
  target_compile_options(${name}_life_cycle PRIVATE $<$<CONFIG:Release>:-O1>)  # quicker to build
  set_target_properties(${name}_life_cycle PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_source_files_properties(${generated}/rules.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  _sp_add_kernels(${name}_cpu_kernels cpu ${generated}/backend.cpp ${sp_plugin_CPU})
  _sp_add_library(${name} ${name}_life_cycle ${name}_cpu_kernels)
  # Newer CMakes warn of install(FILES) on a byproduct.
  install(CODE "file(INSTALL [==[${generated}/safe_plugins.h]==]
                     DESTINATION \"\${CMAKE_INSTALL_PREFIX}/include/${name}\")")

  if(sp_plugin_CUDA AND cudart_folder)
    set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # the static one brings malloc, locks and dlopen
    _sp_add_kernels(${name}_cuda_kernels cuda ${generated}/backend.cpp ${sp_plugin_CUDA})
    target_include_directories(${name}_cuda_kernels SYSTEM PRIVATE
                               ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
    _sp_add_library(${name}_cuda ${name}_cuda_kernels ${SP_CUDART})
    set_target_properties(${name}_cuda PROPERTIES INSTALL_RPATH ${cudart_folder})
    if(SP_TENSORRT AND tensorrt_include)
      _sp_add_adapters()
    endif()
  endif()
  if(SP_SANITIZERS)
    _sp_add_runners()
  endif()

  # In a file, since a command that names a target's file would depend on that target.
  set(targets ${name} ${name}_cuda ${name}_tensorrt ${name}_safety ${name}_safety_runtime
              ${name}_address ${name}_thread)
  set(roles cpu-library cuda-library adapter adapter adapter runner runner)
  set(products)
  set(kernel_libraries)
  set(options "")
  foreach(target role IN ZIP_LISTS targets roles)
    if(TARGET ${target})
      list(APPEND products ${target})
      string(APPEND options "--${role}=$<TARGET_FILE:${target}>\n")
      if(role MATCHES library)
        list(APPEND kernel_libraries $<TARGET_FILE:${target}>)
      endif()
    endif()
  endforeach()
  file(GENERATE OUTPUT ${generated}/products.txt CONTENT "${options}")

  # The tools read this. It comes last, so that it never describes libraries that failed to build.
  add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/safe_plugin.json VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy ${generated}/manifest.json safe_plugin.json
    DEPENDS ${generated}/manifest.json ${products})
  add_custom_target(${name}_manifest ALL DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/safe_plugin.json)
  add_dependencies(${name}_manifest ${name}_rules)

  set(tool ${Python_EXECUTABLE} -m safe_plugins)
  set(SP_FUZZ_CASES 5000 CACHE STRING "The number of shape cases in the fuzz test")
  add_test(NAME ${name}_audit COMMAND ${tool} audit ${kernel_libraries})
  add_test(NAME ${name}_fuzz
           COMMAND ${tool} fuzz --project ${CMAKE_CURRENT_BINARY_DIR} --cases ${SP_FUZZ_CASES})
endfunction()

# These use the variables of _sp_add_plugin.

function(_sp_add_kernels target device)
  add_library(${target} OBJECT ${ARGN})
  target_link_libraries(${target} PRIVATE ${name}_options)
  target_compile_definitions(${target} PRIVATE SP_TARGET=${device}
                             $<$<STREQUAL:${device},cuda>:SP_CUDA_KERNELS>)
endfunction()

# Its own calls stay inside it, in a process that has other libraries with the same interface.
function(_sp_add_library target)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_link_options(${target} PRIVATE
    LINKER:--no-undefined LINKER:--as-needed LINKER:-z,now LINKER:-Bsymbolic)
  install(TARGETS ${target})
endfunction()

function(_sp_add_adapters)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sp_plugin_SPEC})
  execute_process(COMMAND ${Python_EXECUTABLE} -m safe_plugins.scaffold namespaces ${sp_plugin_SPEC}
                  OUTPUT_VARIABLE namespaces COMMAND_ERROR_IS_FATAL ANY)
  include(${native}/tensorrt/libraries.cmake)
  set(parts ${name}_life_cycle ${name}_cpu_kernels ${name}_cuda_kernels ${name}_options ${SP_CUDART})
  set(CMAKE_INSTALL_RPATH ${cudart_folder})
  cmake_language(EVAL CODE "sp_add_tensorrt_libraries(\${name} INCLUDE \${tensorrt_include}
                                                      LINK \${parts} NAMESPACES ${namespaces})")
  foreach(kind tensorrt safety safety_runtime)
    if(TARGET ${name}_${kind})
      install(TARGETS ${name}_${kind})
    endif()
  endforeach()
  install(FILES ${native}/tensorrt/safe_plugins_tensorrt.h DESTINATION include/${name})
endfunction()

# The kernels as host programs. A CUDA source is preprocessed, and what is not C++ is rewritten.
function(_sp_add_runners)
  set(executor ${SafePlugins_DIR}/harness/executor)
  set(runner ${SafePlugins_DIR}/harness/runner)
  set(host_sources)
  foreach(source ${sp_plugin_CUDA})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    list(LENGTH host_sources number)
    set(output ${generated}/${stem}_${number}_on_host.cpp)
    set(folders "$<TARGET_PROPERTY:${name}_options,INTERFACE_INCLUDE_DIRECTORIES>")
    set(macros "$<TARGET_PROPERTY:${name}_options,INTERFACE_COMPILE_DEFINITIONS>")
    add_custom_command(OUTPUT ${output} DEPFILE ${output}.d VERBATIM COMMAND_EXPAND_LISTS
      COMMAND ${CMAKE_CXX_COMPILER} -std=gnu++17 -fno-exceptions -fno-rtti -E -x c++ ${source}
              -I${executor}/toolkit "-I$<JOIN:${folders},;-I>" "-D$<JOIN:${macros},;-D>"
              -DSP_TARGET=cuda -DSP_CUDA_KERNELS -include cuda_runtime.h
              -MD -MF ${output}.d -MQ ${output} -o ${output}.ii
      COMMAND ${Python_EXECUTABLE} -m safe_plugins.scaffold for-host ${output}.ii ${output}
      DEPENDS ${source} COMMENT "Preparing ${stem} for the host executor")
    list(APPEND host_sources ${output})
  endforeach()
  add_custom_target(${name}_host_sources DEPENDS ${host_sources})
  add_dependencies(${name}_host_sources ${name}_rules)
  set_source_files_properties(${host_sources} PROPERTIES COMPILE_OPTIONS "-xc++-cpp-output")

  find_package(Threads REQUIRED)
  set(address_options -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  set(thread_options -fsanitize=thread)
  add_library(${name}_runner OBJECT ${runner}/runner.cpp ${runner}/project.cpp)
  target_link_libraries(${name}_runner PRIVATE ${name}_options)
  target_compile_options(${name}_runner PRIVATE -O0)
  foreach(kind address thread)
    set(target ${name}_${kind})
    add_executable(${target} ${native}/threads/pool.cpp)
    target_compile_options(${target} PRIVATE -O0 ${${kind}_options})
    target_link_options(${target} PRIVATE ${${kind}_options})
    _sp_add_kernels(${target}_cpu cpu ${generated}/backend.cpp ${sp_plugin_CPU})
    set(parts ${target}_cpu)
    if(host_sources)
      _sp_add_kernels(${target}_cuda cuda ${generated}/backend.cpp ${host_sources})
      add_dependencies(${target}_cuda ${name}_host_sources)
      target_include_directories(${target}_cuda PRIVATE ${executor}/toolkit)
      list(APPEND parts ${target}_cuda)
      add_library(${target}_executor OBJECT ${executor}/executor.cpp ${executor}/shared_memory.cpp)
      target_compile_definitions(${target}_executor PRIVATE EXECUTOR_KIND=${kind}
        $<$<STREQUAL:${kind},thread>:EXECUTOR_ZEROES_SHARED>)
      target_compile_options(${target}_executor PRIVATE -O1 -fno-builtin -fcf-protection=none
        -U_FORTIFY_SOURCE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)
      target_link_libraries(${target} PRIVATE ${target}_executor)
    endif()
    foreach(part ${parts})
      target_compile_options(${part} PRIVATE -Og -g1 -UNDEBUG -fno-strict-aliasing
                             -Wno-unknown-pragmas ${${kind}_options})
    endforeach()
    target_link_libraries(${target} PRIVATE ${parts} ${name}_runner ${name}_life_cycle
                          ${name}_options Threads::Threads)
  endforeach()
endfunction()
