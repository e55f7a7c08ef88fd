eleventh_test(schedule_test SOURCES schedule_test.cpp LIBRARIES eleventh::jobs WHOLE)

add_executable(jobs_process jobs_process.cpp)
eleventh_target(jobs_process)
target_link_libraries(jobs_process PRIVATE eleventh::jobs)
set_target_properties(jobs_process PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

eleventh_test(jobs_test SOURCES queue_test.cpp scheduler_test.cpp faults_test.cpp
              LIBRARIES eleventh::jobs eleventh_launch LABEL concurrent WHOLE)
target_compile_definitions(jobs_test PRIVATE JOBS_PROCESS="$<TARGET_FILE:jobs_process>")
add_dependencies(jobs_test jobs_process)

eleventh_fuzzer(cron_fuzzer SOURCES ../../fuzz/cron_fuzzer.cpp LIBRARIES eleventh::jobs)

add_executable(queue_benchmark EXCLUDE_FROM_ALL queue_benchmark.cpp)
eleventh_target(queue_benchmark)
target_link_libraries(queue_benchmark PRIVATE eleventh::jobs eleventh_launch benchmark::benchmark)
