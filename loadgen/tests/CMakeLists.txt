eleventh_test(loadgen_unit_test WHOLE
  SOURCES histogram_test.cpp parsers_test.cpp request_test.cpp visit_test.cpp
  LIBRARIES eleventh_loadgen eleventh_launch)

add_executable(loadgen_test_server test_server.cpp)
eleventh_target(loadgen_test_server)
target_compile_options(loadgen_test_server PRIVATE -O0)
target_link_libraries(loadgen_test_server PRIVATE eleventh_httplib eleventh_launch)
set_target_properties(loadgen_test_server PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

# These drive the program as a user does, against real servers.
foreach(name burst cli database hold leak other_servers protocol reference run saved sweep)
  add_test(NAME loadgen.${name} COMMAND ${ELEVENTH_PYTHON} -B "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py")
  set_tests_properties(loadgen.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "ELEVENTH_BUILD=${PROJECT_BINARY_DIR}")
endforeach()
set_tests_properties(loadgen.run PROPERTIES LABELS concurrent)
add_dependencies(concurrent_tests eleventh-loadgen loadgen_test_server)
