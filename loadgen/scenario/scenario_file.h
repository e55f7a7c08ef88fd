#pragma once

#include <string>
#include <string_view>

#include "loadgen/request/curl.h"
#include "loadgen/scenario/scenario.h"

namespace eleventh::loadgen {

// Reads a scenario in TOML. `name` is for errors, which are UsageErrors that give the line.
//
// `typed` is the request on the command line. Steps' URLs are relative to its URL, and those on its
// server get its headers. A last step with `url = ""` gets its method and body too.
// `settings` replace the file's [variables]. `read_file` supplies each file that a step names.
Scenario parse_scenario(std::string_view text, const std::string& name, const Request& typed,
                        const Variables& settings, const FileReader& read_file);

}  // namespace eleventh::loadgen
