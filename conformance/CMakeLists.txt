# A profile is registered here and in profiles/catalog.cpp.
set(profiles
  profiles/core.cpp
  profiles/executors.cpp
  profiles/threads.cpp profiles/threads/blocking.cpp profiles/threads/caps.cpp profiles/threads/locals.cpp
  profiles/pool.cpp profiles/pool/exhaustion.cpp profiles/pool/recovery.cpp profiles/pool/site.cpp
  profiles/pool/transactions.cpp
  profiles/sse.cpp
  profiles/websocket.cpp
  profiles/lazy.cpp
  profiles/queue.cpp profiles/jobs/cluster.cpp profiles/jobs/queue_claims.cpp profiles/jobs/queue_retries.cpp
  profiles/jobs/queue_workers.cpp
  profiles/scheduler.cpp profiles/jobs/scheduler_clock.cpp profiles/jobs/scheduler_heartbeat.cpp
  profiles/shutdown.cpp
  profiles/reload.cpp
)

set(base base/interrupt.cpp base/json.cpp base/text.cpp)
set(subject subject/database.cpp subject/messages.cpp subject/socket.cpp subject/subject.cpp)
set(engine engine/finding.cpp engine/lab.cpp engine/ledger.cpp engine/runner.cpp engine/scene.cpp
           engine/shrink.cpp engine/trial.cpp)
set(lifecycle drive.cpp generate.cpp judge_cast.cpp judge_error_hooks.cpp judge_finalizers.cpp
              judge_isolation.cpp judge_queue.cpp judge_stages.cpp judge_wire.cpp plan.cpp run.cpp shrink.cpp
              story.cpp tell.cpp)
list(TRANSFORM lifecycle PREPEND profiles/lifecycle/)
set(report report/files.cpp report/json_report.cpp report/markup.cpp report/pseudo_code.cpp report/report.cpp
           report/rule_list.cpp report/terminal.cpp)

add_library(eleventh_conformance STATIC ${base} ${subject} subject/client.cpp subject/control.cpp ${engine}
            ${lifecycle} ${profiles} profiles/catalog.cpp profiles/occupancy.cpp ${report})
eleventh_target(eleventh_conformance)
target_link_libraries(eleventh_conformance
  PUBLIC Boost::json fmt::fmt eleventh_launch
  PRIVATE Boost::url PostgreSQL::PostgreSQL eleventh_httplib rapidcheck)

add_executable(eleventh-conformance main.cpp options.cpp)
eleventh_target(eleventh-conformance)
target_link_libraries(eleventh-conformance PRIVATE eleventh_conformance CLI11::CLI11)
install(TARGETS eleventh-conformance)

# These spend their time waiting, so optimising them would only cost build time.
set_source_files_properties(${profiles} profiles/occupancy.cpp ${report} main.cpp options.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)

eleventh_fuzzer(adapter_messages_fuzzer SOURCES fuzz/messages_fuzzer.cpp subject/messages.cpp base/json.cpp base/text.cpp
                LIBRARIES Boost::json fmt::fmt)

if(ELEVENTH_TESTS)
  add_subdirectory(tests)
endif()
