# Each part's tests link that part alone, which also proves that it needs no later one.
function(eleventh_part_test part)
  file(GLOB sources CONFIGURE_DEPENDS "${part}/*_test.cpp")
  eleventh_test(${part}_test SOURCES ${sources} LIBRARIES eleventh::${part} eleventh_support ${ARGN})
endfunction()

eleventh_part_test(threads OpenSSL::SSL LABEL concurrent)
eleventh_part_test(lifecycle LABEL concurrent)
eleventh_part_test(http eleventh_httplib rapidcheck LABEL concurrent)
target_compile_definitions(http_test PRIVATE PYTHON="${ELEVENTH_PYTHON}" TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
eleventh_part_test(db rapidcheck LABEL concurrent WHOLE)
add_subdirectory(jobs)

foreach(version IN ITEMS one two)
  add_library(app_${version} MODULE service/versioned_app.cpp)
  eleventh_target(app_${version})
  target_compile_definitions(app_${version} PRIVATE APP_VERSION="${version}")
  target_link_libraries(app_${version} PRIVATE eleventh::reloadable)
endforeach()
foreach(name IN ITEMS limits_service troubled_service)
  eleventh_program(${name} FOLDER tests SOURCES service/${name}.cpp LIBRARIES eleventh::runtime)
endforeach()
eleventh_part_test(service)
eleventh_runs(service_test TRACKER_PROGRAM tracker LOADGEN_PROGRAM eleventh-loadgen LIMITS_SERVICE limits_service TROUBLED_SERVICE troubled_service
              DEV_PROGRAM eleventh-dev APP_ONE app_one APP_TWO app_two)

if(NOT ELEVENTH_SANITIZE)  # They are only compiled.
  include("${PROJECT_SOURCE_DIR}/cmake/DocExamples.cmake")
endif()
