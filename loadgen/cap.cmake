# The commands that look for a cap.

target_sources(eleventh_loadgen PRIVATE
  stall/baseline.cpp stall/burst.cpp stall/crowd.cpp stall/database.cpp stall/experiment.cpp stall/leak.cpp
  stall/narrator.cpp stall/stall.cpp stall/wording.cpp
  stall/hold/hold.cpp stall/hold/probe_gate.cpp stall/hold/proof.cpp stall/hold/ramp.cpp stall/hold/waves.cpp
  load/server_cpu.cpp load/sweep.cpp)
target_link_libraries(eleventh_loadgen PRIVATE PostgreSQL::PostgreSQL)

target_sources(eleventh-loadgen PRIVATE
  report/diagnosis.cpp report/stall_json.cpp report/stall_page.cpp report/sweep_page.cpp
  cli/cap_commands.cpp cli/cap_options.cpp)
