# The programs that bench/main.py runs. Only the target `benchmarks` builds them, into build/bench.

add_custom_target(benchmarks)
add_dependencies(benchmarks eleventh-reference eleventh-loadgen eleventh-conformance queue_benchmark)

function(eleventh_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  eleventh_target(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bench")
  add_dependencies(benchmarks ${name})
endfunction()

eleventh_benchmark(caps_benchmark SOURCES caps/caps.cpp caps/limits.cpp
                   LIBRARIES eleventh::jobs eleventh_launch benchmark::benchmark_main)
eleventh_benchmark(threads_benchmark SOURCES threads/switching.cpp
                   LIBRARIES eleventh::threads benchmark::benchmark_main)
eleventh_benchmark(parked_threads SOURCES threads/parked.cpp LIBRARIES eleventh::threads)
eleventh_benchmark(bench_service SOURCES service/main.cpp service/orders.cpp service/routes.cpp
                   LIBRARIES eleventh::runtime CLI11::CLI11)
eleventh_benchmark(bench_database SOURCES service/database.cpp LIBRARIES eleventh_launch)
