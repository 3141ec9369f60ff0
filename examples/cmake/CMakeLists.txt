# Generates C from a .stencil file during the build, and calls it from C++. With stencilc on the PATH:
#
#     cmake -S . -B build && cmake --build build && build/plate
cmake_minimum_required(VERSION 3.18)
project(plate C CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(STENCILC stencilc REQUIRED)
add_custom_command(
  OUTPUT heat.c heat.h
  COMMAND ${STENCILC} gen ${CMAKE_CURRENT_SOURCE_DIR}/heat.stencil --target c -o ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS heat.stencil
  VERBATIM)

add_library(heat heat.c)
target_include_directories(heat PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(heat PRIVATE m)
find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  target_link_libraries(heat PRIVATE OpenMP::OpenMP_C)
endif()

add_executable(plate plate.cpp)
target_link_libraries(plate PRIVATE heat)
