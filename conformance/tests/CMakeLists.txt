set(ELEVENTH_SUBJECT "" CACHE STRING "The adapter's command that the tests of the rules judge; default: the reference")
if(ELEVENTH_SUBJECT)
  separate_arguments(subject UNIX_COMMAND "${ELEVENTH_SUBJECT}")
  set(unsupported [[SKIP_REGULAR_EXPRESSION "supports none of the selected rules"]])
else()
  set(subject "${PROJECT_BINARY_DIR}/bin/eleventh-reference" adapter)
endif()

set(prove "${PROJECT_SOURCE_DIR}/fixtures/mutants/prove.py")
configure_file(discover.cmake.in discover.cmake @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_BINARY_DIR}/discover.cmake")

add_test(NAME mutants.map COMMAND "${ELEVENTH_PYTHON}" "${prove}" "${PROJECT_BINARY_DIR}/bin" map)
