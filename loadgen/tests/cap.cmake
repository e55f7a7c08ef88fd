# Tests of the commands that look for a cap.

loadgen_program_tests(burst check database hold leak reference sweep)

eleventh_program(cap_simulation FOLDER tests
  SOURCES simulation/generators.cpp simulation/main.cpp simulation/model.cpp simulation/service.cpp
  LIBRARIES eleventh_loadgen_cap rapidcheck)
add_test(NAME loadgen.simulation COMMAND cap_simulation 500)
# Services of the kinds that are hardest to judge.
add_test(NAME loadgen.simulation_of_hard_services COMMAND cap_simulation --each 1
  2000529 2000742 2001036 2004464 507199 102951 # Streams that end and queue.
  2003134 2007044 7000564 # Streams that greet, and then leave some users without more.
  2000213 2003938 2004449 2004664 9109 18069 # Slots that serve nobody while they change hands.
  900288 2004360 2007646 2009600 2010508 2007 109432 113401 8001048 # Rate limits that look like a cap, or like none.
  2008702 9725 11930 18915 # Caps that refuse, and look like a rate limit.
  16974 111326 # Queues well below the cap.
  2000189 2005509 2005585 101852 114857 210671 306889 8002041 8003162) # Pauses, slow replies and stray errors.
set_tests_properties(loadgen.simulation loadgen.simulation_of_hard_services PROPERTIES TIMEOUT 300 LABELS simulation)

eleventh_test(cap_test WHOLE SOURCES cap_test.cpp LIBRARIES eleventh_loadgen_cap)

add_test(NAME loadgen.stacks COMMAND ${ELEVENTH_PYTHON} -B "${PROJECT_SOURCE_DIR}/fixtures/services/stacks/score.py"
  "${PROJECT_BINARY_DIR}" --debian-only --seed 1 --at-once 8 "--pass-on=--max 256")
set_tests_properties(loadgen.stacks PROPERTIES TIMEOUT 900 LABELS stacks RUN_SERIAL ON)
