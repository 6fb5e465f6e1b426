cmake_minimum_required(VERSION 3.13)
project(parent C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(SEGUE REQUIRED IMPORTED_TARGET segue)

add_executable(segment segment.c)
target_link_libraries(segment PkgConfig::SEGUE)
