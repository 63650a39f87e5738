cmake_minimum_required(VERSION 3.25)
project(max_pool C)

find_package(SafePlugins REQUIRED)
add_executable(max_pool max_pool.c)
target_link_libraries(max_pool SafePlugins::safe_plugins)
