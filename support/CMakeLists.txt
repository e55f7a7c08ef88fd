add_library(eleventh_support STATIC escape.cpp faulty_link.cpp loopback_port.cpp process.cpp postgres.cpp
  scratch_folder.cpp unprivileged.cpp)
eleventh_target(eleventh_support)
target_include_directories(eleventh_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(eleventh_support PUBLIC Threads::Threads PRIVATE Boost::headers fmt::fmt)

eleventh_test(support_test SOURCES support_test.cpp LIBRARIES eleventh_support PostgreSQL::PostgreSQL)
if(ELEVENTH_TESTS)
  eleventh_program(throwaway_postgres FOLDER tests SOURCES postgres_main.cpp LIBRARIES eleventh_support)
endif()
