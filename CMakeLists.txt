cmake_minimum_required(VERSION 3.22)
project(outboard VERSION 0.1.0 LANGUAGES C)

option(OUTBOARD_WERROR "Treat warnings as errors" OFF)
option(OUTBOARD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(OUTBOARD_TESTS "Build the tests, which need Criterion" OFF)
option(OUTBOARD_FUZZ "Build only the fuzz targets, which need Clang and OUTBOARD_SANITIZE" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

if(OUTBOARD_FUZZ)
  add_subdirectory(tests/fuzz)
  return()
endif()

add_subdirectory(common)
add_subdirectory(proto)
add_subdirectory(services)
if(OUTBOARD_TESTS)
  add_subdirectory(tests)
endif()

include(cmake/Web.cmake)
include(cmake/Package.cmake)
