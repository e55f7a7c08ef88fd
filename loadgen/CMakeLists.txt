# Each folder uses only those before it: base, request, client, then stall and load, report, cli.

add_library(eleventh_loadgen_client STATIC
  base/clock.cpp base/process.cpp base/progress.cpp base/text.cpp
  request/curl.cpp request/request.cpp request/shell_words.cpp request/url.cpp
  client/connection.cpp client/event_loop.cpp client/response_reader.cpp client/socket.cpp
  client/sse_scanner.cpp client/target.cpp client/visit.cpp client/websocket.cpp)
target_link_libraries(eleventh_loadgen_client PUBLIC Boost::url fmt::fmt PRIVATE OpenSSL::SSL)

add_library(eleventh_loadgen STATIC
  load/histogram.cpp load/run.cpp load/series.cpp load/worker.cpp)
target_link_libraries(eleventh_loadgen PUBLIC eleventh_loadgen_client PRIVATE Threads::Threads)

add_executable(eleventh-loadgen
  report/compare.cpp report/load_json.cpp report/run_page.cpp report/saved.cpp
  report/render/html.cpp report/render/svg.cpp report/render/terminal.cpp
  cli/arguments.cpp cli/build_request.cpp cli/commands.cpp cli/gates.cpp cli/main.cpp cli/output.cpp)
target_link_libraries(eleventh-loadgen PRIVATE eleventh_loadgen Boost::json CLI11::CLI11)
# This code runs once, before or after the load, and optimising it would double its build time.
target_compile_options(eleventh-loadgen PRIVATE -O0)
install(TARGETS eleventh-loadgen)

include(cap.cmake)

foreach(target eleventh_loadgen_client eleventh_loadgen eleventh-loadgen)
  eleventh_target(${target})
endforeach()

add_subdirectory(fuzz)
if(ELEVENTH_TESTS)
  add_subdirectory(tests)
endif()
