cmake_minimum_required(VERSION 4.4)
project(eleventh VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "A virtual-thread runtime, its conformance suite and a finder of hidden concurrency caps")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "eleventh needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

option(ELEVENTH_PROGRAMS "Build the programs, not only the library" ${PROJECT_IS_TOP_LEVEL})
option(ELEVENTH_TESTS "Build the tests, fixtures and benchmarks" ${ELEVENTH_PROGRAMS})
option(ELEVENTH_WERROR "Treat compiler warnings as errors" OFF)
option(ELEVENTH_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
set(ELEVENTH_SANITIZE "" CACHE STRING "address (with undefined) or thread")

include(GNUInstallDirs)
include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

if(ELEVENTH_PROGRAMS)
  add_subdirectory(support)
endif()

# The library.
add_subdirectory(reference)

if(ELEVENTH_PROGRAMS)
  # The load generator.
  add_subdirectory(loadgen)

  # The conformance suite.
  add_subdirectory(conformance)

  # eleventh-reference.
  add_subdirectory(reference/adapter)
  add_subdirectory(reference/program)

  if(ELEVENTH_TESTS)
    add_subdirectory(demo)
    add_subdirectory(fixtures/subjects/mutants)
    add_subdirectory(bench)
  endif()
endif()

include(cmake/Packaging.cmake)
