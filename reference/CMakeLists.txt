# Each part is a library that links only the parts it may use. Services link eleventh::runtime.

set(public_headers "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
                   "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")

function(eleventh_part part)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  file(GLOB sources CONFIGURE_DEPENDS "src/${part}/*.cpp")
  add_library(eleventh_${part} STATIC ${sources})
  add_library(eleventh::${part} ALIAS eleventh_${part})
  eleventh_target(eleventh_${part})
  set_target_properties(eleventh_${part} PROPERTIES EXPORT_NAME ${part})
  target_compile_features(eleventh_${part} PUBLIC cxx_std_23)
  target_include_directories(eleventh_${part} PRIVATE src PUBLIC ${public_headers})
  target_link_libraries(eleventh_${part} PUBLIC ${arg_PUBLIC} PRIVATE fmt::fmt Boost::headers ${arg_PRIVATE})
  install(TARGETS eleventh_${part} EXPORT eleventh)
endfunction()

eleventh_part(threads PUBLIC Threads::Threads Boost::headers PRIVATE Boost::context spdlog::spdlog stdc++exp)
find_library(ELEVENTH_CCTZ cctz REQUIRED)  # Times and their zones. Debian ships no CMake package for it.
eleventh_part(lifecycle PUBLIC eleventh::threads PRIVATE Boost::json ${ELEVENTH_CCTZ})
eleventh_part(http PUBLIC eleventh::lifecycle Boost::json PRIVATE Boost::url OpenSSL::SSL)
eleventh_part(db PUBLIC eleventh::lifecycle Boost::json PRIVATE PostgreSQL::PostgreSQL OpenSSL::SSL)
eleventh_part(jobs PUBLIC eleventh::db PRIVATE ${ELEVENTH_CCTZ})
eleventh_part(service PUBLIC eleventh::http eleventh::jobs PRIVATE tomlplusplus::tomlplusplus)

# Without this, a large frame could step over the guard below a virtual thread's stack.
target_compile_options(eleventh_threads PUBLIC -fstack-clash-protection)

# Apart, so that a service that calls nobody links neither them nor OpenSSL's start-up.
set_source_files_properties(src/http/client.cpp src/http/client_link.cpp src/http/test_client.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(eleventh_runtime INTERFACE)
target_link_libraries(eleventh_runtime INTERFACE eleventh::service)

# For an app's shared library, which gets the runtime from eleventh-dev. Hidden symbols keep one version's statics
# from the next.
add_library(eleventh_reloadable INTERFACE)
target_include_directories(eleventh_reloadable INTERFACE ${public_headers})
target_compile_features(eleventh_reloadable INTERFACE cxx_std_23)
target_compile_options(eleventh_reloadable INTERFACE -fstack-clash-protection -fvisibility=hidden)
target_link_libraries(eleventh_reloadable INTERFACE Boost::json)

foreach(name IN ITEMS runtime reloadable)
  add_library(eleventh::${name} ALIAS eleventh_${name})
  set_target_properties(eleventh_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS eleventh_${name} EXPORT eleventh)
endforeach()
install(DIRECTORY include/eleventh TYPE INCLUDE)

if(ELEVENTH_PROGRAMS)
  add_executable(eleventh-dev dev/main.cpp dev/app_library.cpp)
  eleventh_target(eleventh-dev)
  # The apps that it loads may call any of the runtime.
  set_target_properties(eleventh-dev PROPERTIES ENABLE_EXPORTS ON LINK_LIBRARY_OVERRIDE
    "WHOLE_ARCHIVE,eleventh_service,eleventh_jobs,eleventh_db,eleventh_http,eleventh_lifecycle,eleventh_threads")
  target_link_libraries(eleventh-dev PRIVATE eleventh::runtime eleventh_support)
  install(TARGETS eleventh-dev)
endif()

if(ELEVENTH_TESTS)
  foreach(example IN ITEMS hello tracker)
    eleventh_program(${example} FOLDER examples SOURCES examples/${example}.cpp LIBRARIES eleventh::runtime)
  endforeach()
  add_subdirectory(tests)
endif()

foreach(parser IN ITEMS request route event cron)
  eleventh_fuzzer(${parser}_fuzzer SOURCES fuzz/${parser}_fuzzer.cpp LIBRARIES eleventh::runtime)
  if(TARGET ${parser}_fuzzer)
    target_include_directories(${parser}_fuzzer PRIVATE src)
  endif()
endforeach()
