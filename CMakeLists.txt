cmake_minimum_required(VERSION 3.22)
project(unspool VERSION 0.1.0 LANGUAGES C CXX ASM
        DESCRIPTION "Fast, signal-safe stack traces for Linux")

option(UNSPOOL_BUILD_CLI "Build the unspool command" ${PROJECT_IS_TOP_LEVEL})
option(UNSPOOL_BUILD_DROP_INS "Build the execinfo, libunwind and libelf replacements"
       ${PROJECT_IS_TOP_LEVEL})
option(UNSPOOL_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(UNSPOOL_WERROR "Treat compiler warnings as errors" OFF)
set(UNSPOOL_SANITIZE "" CACHE STRING "Value of -fsanitize= for the libraries and tests")

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

include(cmake/Settings.cmake)
include(cmake/Libraries.cmake)

add_subdirectory(src)
include(cmake/Package.cmake)

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(UNSPOOL_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
