eleventh_test(schedule_test SOURCES schedule_test.cpp LIBRARIES eleventh::jobs WHOLE)

eleventh_program(jobs_process FOLDER tests SOURCES jobs_process.cpp LIBRARIES eleventh::jobs)
eleventh_test(jobs_test SOURCES queue_test.cpp scheduler_test.cpp faults_test.cpp
              LIBRARIES eleventh::jobs eleventh_support LABEL concurrent WHOLE)
eleventh_runs(jobs_test JOBS_PROCESS jobs_process)
