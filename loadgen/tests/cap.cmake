# Tests of the commands that look for a cap.

loadgen_program_tests(burst database hold leak reference sweep)

eleventh_program(cap_simulation FOLDER tests
  SOURCES simulation/generators.cpp simulation/main.cpp simulation/model.cpp simulation/service.cpp
  LIBRARIES eleventh_loadgen_cap rapidcheck)
add_test(NAME loadgen.simulation COMMAND cap_simulation 300)
set_tests_properties(loadgen.simulation PROPERTIES TIMEOUT 300)
