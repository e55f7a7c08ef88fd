# Parsing the same library headers for each source is two fifths of a clean build. The linter works without these, so
# a source that lacks an #include still fails.

set(standard_headers <algorithm> <array> <atomic> <chrono> <filesystem> <functional> <map> <memory> <mutex> <optional>
                     <span> <string> <unordered_map> <variant> <vector>)

# precompile(TARGETS ... [HEADERS ...])
function(precompile)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "TARGETS;HEADERS")
  foreach(target IN LISTS arg_TARGETS)
    target_precompile_headers(${target} PRIVATE ${standard_headers} ${arg_HEADERS})
    # A source with options of its own cannot use them.
    get_target_property(sources ${target} SOURCES)
    get_target_property(folder ${target} SOURCE_DIR)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
      get_source_file_property(options "${source}" TARGET_DIRECTORY ${target} COMPILE_OPTIONS)
      if(options)
        set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
      endif()
    endforeach()
  endforeach()
endfunction()

precompile(TARGETS eleventh_threads eleventh_http eleventh_db eleventh_jobs)
precompile(TARGETS eleventh_loadgen_client eleventh_loadgen_cap HEADERS <fmt/format.h>)
precompile(TARGETS eleventh-loadgen eleventh_conformance eleventh_conformance_profiles
           HEADERS <fmt/format.h> <boost/json/value.hpp>)
precompile(TARGETS threads_test http_test db_test service_test loadgen_unit_test HEADERS <gmock/gmock.h>)
precompile(TARGETS doc_examples eleventh-mutant HEADERS <eleventh/eleventh.h>)
