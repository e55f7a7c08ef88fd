# The programs that bench/main.py runs. Only the target `benchmarks` builds them, into build/bench.

add_custom_target(benchmarks)
add_dependencies(benchmarks eleventh-reference eleventh-loadgen eleventh-conformance throwaway_postgres)

function(eleventh_benchmark name)
  eleventh_program(${name} FOLDER bench ${ARGN})
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(benchmarks ${name})
endfunction()

eleventh_benchmark(caps_benchmark SOURCES caps/caps.cpp caps/limits.cpp
                   LIBRARIES eleventh::jobs eleventh_support benchmark::benchmark_main)
eleventh_benchmark(queue_benchmark SOURCES jobs/queue.cpp
                   LIBRARIES eleventh::jobs eleventh_support benchmark::benchmark_main)
eleventh_benchmark(threads_benchmark SOURCES threads/switching.cpp
                   LIBRARIES eleventh::threads benchmark::benchmark_main)
eleventh_benchmark(parked_threads SOURCES threads/parked.cpp LIBRARIES eleventh::threads)
eleventh_benchmark(calls_benchmark SOURCES calls/calls.cpp LIBRARIES eleventh::http benchmark::benchmark_main)
eleventh_benchmark(bench_service SOURCES service/main.cpp service/database.cpp service/orders.cpp
                                         service/routes.cpp service/web.cpp
                   LIBRARIES eleventh::runtime CLI11::CLI11)
eleventh_benchmark(bare_server SOURCES peers/bare/bare_server.cpp)
