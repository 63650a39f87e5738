# The runner for a finished build of the CPU libraries. Configure it with that build's options.
cmake_minimum_required(VERSION 3.25)
project(runner LANGUAGES CXX)

set(LIBRARIES "" CACHE PATH "The folder of the libraries and their headers")
set(CMAKE_CXX_STANDARD 17)
find_package(Threads REQUIRED)
include_directories(${LIBRARIES})
add_compile_options(-Wall -Wextra)
link_directories(${LIBRARIES})
set(libraries safe_plugins safe_plugins_threads Threads::Threads)

cmake_path(SET runner NORMALIZE ${PROJECT_SOURCE_DIR}/../../harness/runner)
add_library(program OBJECT ${runner}/runner.cpp ${runner}/cpu.cpp)
add_executable(runner)
target_link_libraries(runner PRIVATE program ${libraries})

# The planted library finds the real one at run time, which the linker cannot see.
add_library(planted SHARED planted.cpp)
target_link_options(planted PRIVATE LINKER:--no-as-needed)
target_link_libraries(planted PRIVATE ${libraries} ${CMAKE_DL_LIBS})
add_executable(planted_runner)
target_link_libraries(planted_runner PRIVATE program planted ${libraries})

# A folder for `pytest --libraries`, in which the planted library has the real one's name.
set(folder ${PROJECT_BINARY_DIR}/planted_libraries)
file(MAKE_DIRECTORY ${folder})
file(CREATE_LINK ../libplanted.so ${folder}/libsafe_plugins.so SYMBOLIC)
foreach(name libsafe_plugins_threads.so safe_plugins.h safe_plugins_threads.h)
  file(CREATE_LINK ${LIBRARIES}/${name} ${folder}/${name} SYMBOLIC)
endforeach()
