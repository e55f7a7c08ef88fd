# The library's dependencies, then what only the programs and the tests need.

find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS context json url)
find_package(OpenSSL REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)

if(ELEVENTH_PROGRAMS)
  find_package(CLI11 CONFIG REQUIRED)
  find_package(rapidcheck CONFIG REQUIRED)

  # Upstream ships a CMake package; Debian ships only a pkg-config file, whose defines are part of the ABI.
  add_library(eleventh_httplib INTERFACE)
  find_package(httplib CONFIG QUIET)
  if(httplib_FOUND)
    target_link_libraries(eleventh_httplib INTERFACE httplib::httplib)
    # Newer versions would send "Expect: 100-continue" unasked, and the adapter protocol has no such step.
    target_compile_definitions(eleventh_httplib INTERFACE CPPHTTPLIB_EXPECT_100_THRESHOLD=0)
  else()
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
    target_link_libraries(eleventh_httplib INTERFACE PkgConfig::HTTPLIB)
  endif()
endif()

if(ELEVENTH_TESTS)
  find_package(GTest CONFIG REQUIRED)
  find_package(benchmark CONFIG REQUIRED)
  # The distribution's Python comes first: it is the one that has the distribution's modules.
  find_program(ELEVENTH_PYTHON python3 HINTS /usr/bin REQUIRED)
endif()
