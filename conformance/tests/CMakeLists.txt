set(ELEVENTH_SUBJECT "" CACHE STRING "The adapter's command that the tests of the rules judge; default: the reference")
if(ELEVENTH_SUBJECT)
  separate_arguments(subject UNIX_COMMAND "${ELEVENTH_SUBJECT}")
  set(unsupported [[SKIP_REGULAR_EXPRESSION "supports none of the selected rules"]])
else()
  set(subject "${PROJECT_BINARY_DIR}/bin/eleventh-reference" adapter)
endif()

set(prove "${PROJECT_SOURCE_DIR}/fixtures/subjects/mutants/prove.py")
configure_file(discover.cmake.in discover.cmake @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_BINARY_DIR}/discover.cmake")

add_test(NAME mutants.map COMMAND "${ELEVENTH_PYTHON}" "${prove}" "${PROJECT_BINARY_DIR}/bin" map)

eleventh_test(conformance_parts_test SOURCES parts_test.cpp LIBRARIES eleventh_conformance)

foreach(topic usage findings files lost_subjects starters comparison)
  add_test(NAME conformance.${topic} COMMAND "${ELEVENTH_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${topic}_test.py"
           "${PROJECT_BINARY_DIR}/bin")
endforeach()

set(judge eleventh-conformance --strict --seed 1 --cases 400)
set(python "${ELEVENTH_PYTHON}" "${PROJECT_SOURCE_DIR}/fixtures/subjects/python/main.py" adapter)
add_test(NAME conformance.python COMMAND ${judge} --time-scale 0.5 --rule core,executors -- ${python})
add_test(NAME conformance.python-further COMMAND eleventh-conformance --strict --seed 1 --cases 20 --time-scale 0.5
         --rule threads,pool,sse,shutdown -- ${python})
set(flask "${PROJECT_SOURCE_DIR}/fixtures/subjects/frameworks/flask")
add_test(NAME conformance.flask COMMAND ${judge} --time-scale 0.4
         --known-failures "${flask}/known-failures.txt" -- "${ELEVENTH_PYTHON}" -B "${flask}/flask_adapter.py")
set_tests_properties(conformance.flask PROPERTIES ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/conformance/kits/python")
set_tests_properties(conformance.python conformance.python-further conformance.flask PROPERTIES LABELS subjects)
add_test(NAME conformance.platform-threads COMMAND ${judge} --rule core,executors
         -- $<TARGET_FILE:eleventh-reference> adapter --threads platform)

# The lanes are the suite's threads.
add_test(NAME conformance.lanes COMMAND "${ELEVENTH_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/lanes_test.py"
         "${PROJECT_BINARY_DIR}/bin")
