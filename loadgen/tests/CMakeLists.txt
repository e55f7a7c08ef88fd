eleventh_test(loadgen_unit_test WHOLE
  SOURCES histogram_test.cpp network_client_test.cpp parsers_test.cpp request_test.cpp
  LIBRARIES eleventh_loadgen eleventh_support)

eleventh_program(httplib_server FOLDER tests SOURCES httplib_server.cpp LIBRARIES eleventh_httplib)
target_compile_options(httplib_server PRIVATE -O0)

# Each NAME_test.py drives the program as a user does, against real servers.
function(loadgen_program_tests)
  foreach(name ${ARGN})
    add_test(NAME loadgen.${name} COMMAND ${ELEVENTH_PYTHON} -B "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py")
    set_tests_properties(loadgen.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "ELEVENTH_BUILD=${PROJECT_BINARY_DIR}")
  endforeach()
endfunction()

loadgen_program_tests(cli curl libraries other_servers planted_caps protocol run saved scenario streams)
set_tests_properties(loadgen.run PROPERTIES LABELS concurrent)
add_dependencies(concurrent_tests eleventh-loadgen)

include(cap.cmake)
