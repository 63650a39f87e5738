find_package(Threads REQUIRED)
add_library(safe_plugins_threads SHARED threads/pool.cpp)
target_link_libraries(safe_plugins_threads PRIVATE safe_runtime Threads::Threads)
install_library(safe_plugins_threads)
