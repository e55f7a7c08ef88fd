# The commands that look for a cap. Data flows one way: experiment, record, judge, cause, report.

add_library(eleventh_loadgen_cap STATIC
  record.cpp check.cpp inspector.cpp
  judge/admission.cpp judge/block.cpp judge/blocked.cpp judge/curve.cpp judge/judge.cpp judge/pace.cpp
  judge/refusals.cpp judge/replay.cpp judge/rounds.cpp judge/timed_cap.cpp judge/turnover.cpp judge/wedge.cpp
  experiment/baseline.cpp experiment/bursts.cpp experiment/crowd.cpp experiment/experiment.cpp experiment/hold.cpp
  experiment/leak.cpp experiment/pace.cpp experiment/proof.cpp
  evidence/cpu_meter.cpp evidence/database_source.cpp evidence/linux_source.cpp evidence/mask_sql.cpp
  evidence/metrics_source.cpp evidence/processes.cpp evidence/sockets.cpp evidence/sql_connection.cpp
  cause/advice.cpp cause/conclude.cpp cause/growth.cpp cause/locate.cpp cause/route.cpp)
target_link_libraries(eleventh_loadgen_cap PUBLIC eleventh_loadgen PRIVATE PostgreSQL::PostgreSQL eleventh_httplib)
eleventh_target(eleventh_loadgen_cap)

# The kernel's headers contradict the C library's.
set_source_files_properties(evidence/sockets.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

target_sources(eleventh-loadgen PRIVATE
  report/evidence_rows.cpp report/stall_json.cpp report/stall_page.cpp report/sweep_report.cpp report/wording.cpp
  ../cli/cap_commands.cpp ../cli/cap_options.cpp)
target_link_libraries(eleventh-loadgen PRIVATE eleventh_loadgen_cap)
