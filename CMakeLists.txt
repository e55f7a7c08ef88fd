cmake_minimum_required(VERSION 3.25)
project(eleventh VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A virtual-thread runtime, its conformance suite and a finder of hidden concurrency caps")

option(ELEVENTH_PROGRAMS "Build the programs, not only the library" ${PROJECT_IS_TOP_LEVEL})
option(ELEVENTH_TESTS "Build the tests, fixtures and benchmarks" ${ELEVENTH_PROGRAMS})
option(ELEVENTH_WERROR "Treat compiler warnings as errors" OFF)
option(ELEVENTH_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
set(ELEVENTH_SANITIZE "" CACHE STRING "address (with undefined) or thread")

include(GNUInstallDirs)
include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

if(ELEVENTH_PROGRAMS)
  add_subdirectory(fixtures/launch)
endif()

# The library.
add_subdirectory(reference)

if(ELEVENTH_PROGRAMS)
  # The load generator.
  add_subdirectory(loadgen)

  # The conformance suite.
  add_subdirectory(conformance)

  # What they are run against.
  add_subdirectory(fixtures/adapter)
  add_subdirectory(fixtures/reference)
  if(ELEVENTH_TESTS)
    add_subdirectory(fixtures/demo)
    add_subdirectory(fixtures/mutants)
  endif()

  # Benchmarks.
  if(ELEVENTH_TESTS)
    add_subdirectory(bench)
  endif()
endif()

include(cmake/Packaging.cmake)
