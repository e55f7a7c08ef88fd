# Each folder uses only those before it: base, request, scenario, transport, decode, client, then load
# and cap, report, cli.

add_library(eleventh_loadgen_client STATIC
  base/clock.cpp base/process.cpp base/progress.cpp base/text.cpp
  request/cmd_words.cpp request/cookie_jar.cpp request/curl.cpp request/curl_options.cpp request/message.cpp
  request/multipart.cpp request/request.cpp request/secrets.cpp request/shell_words.cpp request/url.cpp
  request/variables.cpp
  scenario/capture.cpp scenario/pattern.cpp scenario/scenario.cpp scenario/scenario_file.cpp
  transport/byte_stream.cpp transport/http1.cpp transport/http2.cpp transport/http2_session.cpp transport/link.cpp
  transport/network.cpp transport/response_parser.cpp transport/websocket.cpp
  decode/decompressor.cpp decode/event_splitter.cpp
  client/attempt.cpp client/exchange.cpp client/identity.cpp client/network_client.cpp client/site.cpp
  client/trial.cpp client/user.cpp)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LOADGEN_LIBRARIES REQUIRED IMPORTED_TARGET libbrotlidec libnghttp2 libzstd re2 zlib)
target_link_libraries(eleventh_loadgen_client PUBLIC Boost::url eleventh_support fmt::fmt
  PRIVATE Boost::json OpenSSL::SSL PkgConfig::LOADGEN_LIBRARIES tomlplusplus::tomlplusplus)
set_source_files_properties(scenario/scenario_file.cpp PROPERTIES COMPILE_OPTIONS -O0)  # It runs once.

add_library(eleventh_loadgen STATIC
  load/driver.cpp load/histogram.cpp load/run.cpp load/series.cpp)
target_link_libraries(eleventh_loadgen PUBLIC eleventh_loadgen_client PRIVATE Threads::Threads)

add_executable(eleventh-loadgen
  report/compare.cpp report/load_json.cpp report/run_page.cpp report/saved.cpp
  report/render/html.cpp report/render/svg.cpp report/render/terminal.cpp
  cli/arguments.cpp cli/build_scenario.cpp cli/commands.cpp cli/gates.cpp cli/main.cpp cli/output.cpp)
target_link_libraries(eleventh-loadgen PRIVATE eleventh_loadgen Boost::json CLI11::CLI11)
# This code runs once, before or after the load, and optimising it would double its build time.
target_compile_options(eleventh-loadgen PRIVATE -O0)
install(TARGETS eleventh-loadgen)

# The program finds the ready scenarios from its own place, in the build as once installed.
install(DIRECTORY scenario/ready/ DESTINATION share/eleventh/scenarios)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/eleventh")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/scenario/ready" "${PROJECT_BINARY_DIR}/share/eleventh/scenarios" SYMBOLIC)

add_subdirectory(cap)

foreach(target eleventh_loadgen_client eleventh_loadgen eleventh-loadgen)
  eleventh_target(${target})
endforeach()

add_subdirectory(fuzz)
if(ELEVENTH_TESTS)
  add_subdirectory(tests)
endif()
