# The folders, in the order of their layers: each includes only those before it.

set(base base/file.cpp base/interrupt.cpp base/json.cpp base/text.cpp)
set(subject subject/app.cpp subject/client.cpp subject/control.cpp subject/database.cpp subject/messages.cpp
            subject/socket.cpp subject/subject.cpp)
set(engine engine/case_generator.cpp engine/commands.cpp engine/draw.cpp engine/features.cpp engine/environment.cpp
           engine/deployment.cpp engine/shrink.cpp engine/trial.cpp)

set(lifecycle drive.cpp generate.cpp judge_steps.cpp judge_error_hooks.cpp judge_finalizers.cpp
              judge_isolation.cpp judge_queue.cpp judge_stages.cpp judge_wire.cpp plan.cpp run.cpp shrink.cpp
              request_trace.cpp targets.cpp expected_vs_observed.cpp)
list(TRANSFORM lifecycle PREPEND profiles/lifecycle/)
set(workload audit.cpp generate.cpp judge_request.cpp program.cpp properties.cpp replay.cpp replay_database.cpp
             replay_stream.cpp replay_threads.cpp statements.cpp workload.cpp)
list(TRANSFORM workload PREPEND profiles/workload/)
set(profiles
  shared/cluster.cpp shared/event_stream.cpp shared/occupancy.cpp shared/pool_fixture.cpp
  lifecycle/core_rules.cpp lifecycle/executor_rules.cpp
  threads/rules.cpp threads/blocking.cpp threads/caps.cpp threads/locals.cpp
  pool/rules.cpp pool/borrowers.cpp pool/exhaustion.cpp pool/recovery.cpp pool/transactions.cpp
  sse/rules.cpp sse/properties.cpp
  websocket/rules.cpp websocket/properties.cpp
  lazy/rules.cpp lazy/properties.cpp
  queue/rules.cpp queue/app.cpp queue/claims.cpp queue/model.cpp queue/retries.cpp queue/workers.cpp
  scheduler/rules.cpp scheduler/app.cpp scheduler/clock.cpp scheduler/heartbeat.cpp scheduler/model.cpp
  shutdown/rules.cpp shutdown/in_flight.cpp shutdown/parts.cpp shutdown/phases.cpp shutdown/timeline.cpp
  reload/rules.cpp reload/properties.cpp
)
list(TRANSFORM profiles PREPEND profiles/)

set(campaign campaign/finding.cpp campaign/lanes.cpp campaign/ledger.cpp campaign/runner.cpp campaign/search.cpp)
set(report report/explain.cpp report/html.cpp report/json.cpp report/junit.cpp report/known_failures.cpp
           report/report.cpp report/rule_list.cpp report/saved_case.cpp report/terminal.cpp)
set(cli comparison/page.cpp comparison/read.cpp cli/main.cpp cli/options.cpp cli/starter.cpp)

add_library(eleventh_conformance_profiles OBJECT ${profiles} ${report})
add_library(eleventh_conformance STATIC ${base} ${subject} ${engine} ${lifecycle} ${workload} profiles/catalog.cpp
            ${campaign} $<TARGET_OBJECTS:eleventh_conformance_profiles>)
foreach(target IN ITEMS eleventh_conformance eleventh_conformance_profiles)
  eleventh_target(${target})
  target_link_libraries(${target}
    PUBLIC Boost::json fmt::fmt eleventh_support
    PRIVATE Boost::url PostgreSQL::PostgreSQL eleventh_httplib rapidcheck)
endforeach()

add_executable(eleventh-conformance ${cli})
eleventh_target(eleventh-conformance)
target_link_libraries(eleventh-conformance PRIVATE eleventh_conformance CLI11::CLI11)
install(TARGETS eleventh-conformance)

# The program finds the kits from its own place, in the build as once installed.
install(DIRECTORY kits DESTINATION share/eleventh PATTERN __pycache__ EXCLUDE)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/eleventh")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/kits" "${PROJECT_BINARY_DIR}/share/eleventh/kits" SYMBOLIC)

# These spend their time waiting, so optimising them would only cost build time.
target_compile_options(eleventh_conformance_profiles PRIVATE -O0)
target_compile_options(eleventh-conformance PRIVATE -O0)
# The linker keeps the first copy of each inline function, so the optimised objects have to come before those.
target_link_options(eleventh-conformance PRIVATE
                    "SHELL:-Wl,--whole-archive $<TARGET_FILE:eleventh_conformance> -Wl,--no-whole-archive")

eleventh_fuzzer(adapter_messages_fuzzer SOURCES fuzz/messages_fuzzer.cpp subject/messages.cpp base/json.cpp base/text.cpp
                LIBRARIES Boost::json eleventh_support fmt::fmt)

if(ELEVENTH_TESTS)
  add_subdirectory(tests)
endif()
