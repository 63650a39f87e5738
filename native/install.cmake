# Where the libraries and headers are installed, and the package that find_package(SafePlugins) reads.
option(SP_PYTHON_PACKAGE "Install into the Python package's lib folder" OFF)
if(SP_PYTHON_PACKAGE)
  set(CMAKE_INSTALL_LIBDIR safe_plugins/lib)
  set(CMAKE_INSTALL_INCLUDEDIR safe_plugins/lib)
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/SafePlugins)
write_basic_package_version_file(SafePluginsConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/SafePluginsConfigVersion.cmake DESTINATION ${package_folder})
install(EXPORT SafePluginsTargets NAMESPACE SafePlugins:: DESTINATION ${package_folder})
install(FILES SafePluginsConfig.cmake DESTINATION ${package_folder})

# What a project from `safe-plugins new` compiles around its kernels.
install(DIRECTORY core include scaffold tensorrt threads DESTINATION ${package_folder}/native)
install(FILES cuda/enable.cmake cuda/toolchain.cmake DESTINATION ${package_folder}/native/cuda)
install(DIRECTORY ../harness DESTINATION ${package_folder})

function(install_library target)
  if(SP_PYTHON_PACKAGE)
    version_without_symlinks(${target})
  else()
    set_target_properties(${target} PROPERTIES
      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  endif()
  if(NOT target STREQUAL safe_plugins)
    target_link_libraries(${target} INTERFACE safe_plugins)  # none is of use without it
  endif()
  install(TARGETS ${target} EXPORT SafePluginsTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

# The linker, Python and trtexec open libX.so, and a linked program asks for its soname, libX.so.0.
# A wheel cannot hold a symlink, and a copy would be loaded twice. So libX.so is the library, and
# libX.so.0 is an empty one that depends on it.
function(version_without_symlinks target)
  set(file lib${target}.so)
  set(soname ${file}.${PROJECT_VERSION_MAJOR})
  set_target_properties(${target} PROPERTIES NO_SONAME ON)
  target_link_options(${target} PRIVATE LINKER:-soname,${soname})

  # The first link gives the second a dependency of the right name. The forwarder's own soname must
  # differ from the library's, or the linker takes it for the library and reads no further.
  set(link ${CMAKE_CXX_COMPILER} -shared -nostdlib -Wl,-z,noexecstack -x c++ /dev/null -x none)
  add_custom_command(OUTPUT ${soname} BYPRODUCTS ${target}_name.so VERBATIM
    COMMAND ${link} -o ${target}_name.so -Wl,-soname,${file}
    COMMAND ${link} -o ${soname} -Wl,-soname,lib${target}_forwarder.so
            -Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN ${target}_name.so)
  add_custom_target(${target}_forwarder ALL DEPENDS ${soname})
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/${soname} TYPE LIB)
endfunction()
