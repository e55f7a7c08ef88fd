# Tests of the commands that look for a cap.

loadgen_program_tests(burst check database hold leak reference sweep)

eleventh_program(cap_simulation FOLDER tests
  SOURCES simulation/generators.cpp simulation/main.cpp simulation/model.cpp simulation/service.cpp
  LIBRARIES eleventh_loadgen_cap rapidcheck)
add_test(NAME loadgen.simulation COMMAND cap_simulation 500)
set_tests_properties(loadgen.simulation PROPERTIES TIMEOUT 300)

eleventh_test(cap_test WHOLE SOURCES cap_test.cpp LIBRARIES eleventh_loadgen_cap)

add_test(NAME loadgen.stacks COMMAND ${ELEVENTH_PYTHON} -B "${PROJECT_SOURCE_DIR}/fixtures/services/stacks/score.py"
  "${PROJECT_BINARY_DIR}" --debian-only --seed 1 --at-once 8 "--pass-on=--max 256")
set_tests_properties(loadgen.stacks PROPERTIES TIMEOUT 900 LABELS stacks RUN_SERIAL ON)
