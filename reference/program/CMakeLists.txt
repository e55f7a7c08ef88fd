add_executable(eleventh-reference main.cpp serve.cpp)
eleventh_target(eleventh-reference)
target_link_libraries(eleventh-reference PRIVATE eleventh::runtime eleventh_adapter eleventh_support CLI11::CLI11)
install(TARGETS eleventh-reference)

eleventh_test(serve_test SOURCES command_line_test.cpp serve_test.cpp LIBRARIES eleventh::http eleventh_support)
eleventh_runs(serve_test REFERENCE_PROGRAM eleventh-reference)

if(ELEVENTH_TESTS)
  # Built only by scripts/check-install.sh; named here so that it is linted.
  add_library(consumer OBJECT EXCLUDE_FROM_ALL ../tests/consumer/service.cpp)
  target_link_libraries(consumer PRIVATE eleventh::runtime)
endif()
