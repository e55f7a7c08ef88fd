# Tests of the commands that look for a cap.

loadgen_program_tests(burst database hold leak reference sweep)
