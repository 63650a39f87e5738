include(${CMAKE_CURRENT_LIST_DIR}/SafePluginsTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/native/scaffold/plugin.cmake)
