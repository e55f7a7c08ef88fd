# How every target of the project is compiled, tested and fuzzed.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # There are none, and the scan would read every source twice.

# Most of a source's time goes on the same library headers and templates as its neighbours'.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 18)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  if(NOT CMAKE_BUILD_TYPE)
    # Line tables are enough for stack traces, and cost far less to build than full debug information.
    add_compile_options(-O2 -g1)
    add_compile_definitions(NDEBUG)
  endif()
endif()

if(ELEVENTH_SANITIZE STREQUAL "address")
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=undefined)
elseif(ELEVENTH_SANITIZE STREQUAL "thread")
  set(sanitize -fsanitize=thread $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
elseif(ELEVENTH_SANITIZE)
  message(FATAL_ERROR "ELEVENTH_SANITIZE is '${ELEVENTH_SANITIZE}'; use address or thread")
endif()
if(sanitize)
  add_compile_options(${sanitize} -Og -fno-omit-frame-pointer)
  add_link_options(${sanitize})
endif()
if(ELEVENTH_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_custom_target(fuzzers)
endif()

if(ELEVENTH_TESTS)
  enable_testing()
  include(GoogleTest)
  add_custom_target(concurrent_tests)
endif()

# Gives a target the project's warnings, ELEVENTH_VERSION, and the repository as its include root.
function(eleventh_target target)
  # In a unity build GCC takes each source for a header, and objects to its anonymous namespace.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wnon-virtual-dtor
    -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
    $<$<BOOL:${ELEVENTH_WERROR}>:-Werror>)
  target_compile_definitions(${target} PRIVATE ELEVENTH_VERSION="${PROJECT_VERSION}")
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
endfunction()

# eleventh_program(NAME FOLDER folder SOURCES ... [LIBRARIES ...])
# A program that is not installed, in build/FOLDER.
function(eleventh_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FOLDER "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  eleventh_target(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${arg_FOLDER}")
endfunction()

# eleventh_test(NAME SOURCES ... [LIBRARIES ...] [LABEL label] [WHOLE])
# A GoogleTest program. Each case is a ctest test; with WHOLE the program is one, so that its cases can share
# something costly such as a database. Tests labelled `concurrent` also run under ThreadSanitizer.
function(eleventh_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg WHOLE LABEL "SOURCES;LIBRARIES")
  if(NOT ELEVENTH_TESTS)
    return()
  endif()
  eleventh_program(${name} FOLDER tests SOURCES ${arg_SOURCES}
                   LIBRARIES ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Optimising assertions would triple their build time, and UBSan double it. The code under test keeps both.
  target_compile_options(${name} PRIVATE -O0 -fno-sanitize=undefined)
  if(NOT arg_LABEL)
    set(arg_LABEL plain)
  elseif(arg_LABEL STREQUAL "concurrent")
    add_dependencies(concurrent_tests ${name})
  endif()
  if(arg_WHOLE)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS ${arg_LABEL})
  else()
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                         PROPERTIES TIMEOUT 120 LABELS ${arg_LABEL})
  endif()
endfunction()

# eleventh_fuzzer(NAME SOURCES ... [LIBRARIES ...])
# A libFuzzer program in build/fuzz. Without ELEVENTH_FUZZ it is only known to the linter.
function(eleventh_fuzzer name)
  if(ELEVENTH_FUZZ)
    eleventh_program(${name} FOLDER fuzz ${ARGN})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name})
  elseif(ELEVENTH_TESTS)
    eleventh_program(${name} FOLDER fuzz ${ARGN})
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# eleventh_runs(TARGET MACRO PROGRAM...)
# TARGET starts each PROGRAM, whose path it finds in the macro before it. A test that is not built is skipped.
function(eleventh_runs target)
  while(ARGN AND TARGET ${target})
    list(POP_FRONT ARGN macro program)
    target_compile_definitions(${target} PRIVATE ${macro}="$<TARGET_FILE:${program}>")
    add_dependencies(${target} ${program})
  endwhile()
endfunction()
