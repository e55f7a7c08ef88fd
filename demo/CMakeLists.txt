add_executable(eleventh-demo main.cpp)
eleventh_target(eleventh-demo)
target_link_libraries(eleventh-demo PRIVATE eleventh_support Boost::json)
eleventh_runs(eleventh-demo REFERENCE_PROGRAM eleventh-reference LOADGEN_PROGRAM eleventh-loadgen)

eleventh_test(demo_test SOURCES demo_test.cpp LIBRARIES eleventh_support)
eleventh_runs(demo_test DEMO_PROGRAM eleventh-demo)
