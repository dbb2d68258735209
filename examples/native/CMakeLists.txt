# Builds the examples against an installed sessiongate:
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 4.4)
project(sessiongate_examples CXX)

find_package(sessiongate 0.1 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(fcgi REQUIRED IMPORTED_TARGET fcgi)
pkg_check_modules(crypt REQUIRED IMPORTED_TARGET libxcrypt)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

add_executable(cart cart.cpp)
target_link_libraries(cart sessiongate::sessiongate PkgConfig::fcgi)

add_executable(own_login own_login.cpp)
target_link_libraries(own_login sessiongate::sessiongate PkgConfig::fcgi PkgConfig::crypt)

add_executable(http_server http_server.cpp)
target_link_libraries(http_server sessiongate::sessiongate PkgConfig::httplib)
