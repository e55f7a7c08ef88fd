# Each part is a library that links only the parts it may use. Services link eleventh::runtime.

function(eleventh_part part)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  file(GLOB sources CONFIGURE_DEPENDS "src/${part}/*.cpp")
  add_library(eleventh_${part} STATIC ${sources})
  add_library(eleventh::${part} ALIAS eleventh_${part})
  eleventh_target(eleventh_${part})
  set_target_properties(eleventh_${part} PROPERTIES EXPORT_NAME ${part})
  target_compile_features(eleventh_${part} PUBLIC cxx_std_20)
  target_include_directories(eleventh_${part} PRIVATE src
    PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_link_libraries(eleventh_${part} PUBLIC ${arg_PUBLIC} PRIVATE fmt::fmt Boost::headers ${arg_PRIVATE})
  install(TARGETS eleventh_${part} EXPORT eleventh)
endfunction()

eleventh_part(threads PUBLIC Threads::Threads PRIVATE Boost::context spdlog::spdlog ${CMAKE_DL_LIBS})
eleventh_part(lifecycle PUBLIC eleventh::threads)
eleventh_part(http PUBLIC eleventh::lifecycle Boost::json PRIVATE Boost::url OpenSSL::SSL)
eleventh_part(db PUBLIC eleventh::lifecycle PRIVATE PostgreSQL::PostgreSQL)
find_library(ELEVENTH_CCTZ cctz REQUIRED)  # Time zones. Debian ships no CMake package for it.
eleventh_part(jobs PUBLIC eleventh::db PRIVATE ${ELEVENTH_CCTZ})

# Without this, a large frame could step over the guard below a virtual thread's stack.
target_compile_options(eleventh_threads PUBLIC -fstack-clash-protection)

# GCC's libbacktrace puts names and lines into stack traces; without it they hold exported names only.
foreach(file IN ITEMS include/backtrace.h libbacktrace.a)
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=${file}
                  OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(IS_ABSOLUTE "${path}")
    list(APPEND backtrace_files "${path}")
  endif()
endforeach()
if(backtrace_files MATCHES "^(.*backtrace\\.h);")
  set_source_files_properties(src/threads/stack_trace.cpp PROPERTIES COMPILE_DEFINITIONS
    "BOOST_STACKTRACE_USE_BACKTRACE;BOOST_STACKTRACE_BACKTRACE_INCLUDE_FILE=\"${CMAKE_MATCH_1}\"")
  target_link_libraries(eleventh_threads PRIVATE backtrace)
endif()

add_library(eleventh_runtime INTERFACE)
add_library(eleventh::runtime ALIAS eleventh_runtime)
target_link_libraries(eleventh_runtime INTERFACE eleventh::http eleventh::jobs)

if(ELEVENTH_TESTS)
  add_subdirectory(tests/jobs)
endif()
