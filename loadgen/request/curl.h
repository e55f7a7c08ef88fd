#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "loadgen/request/request.h"

namespace eleventh::loadgen {

using FileReader = std::function<std::string(const std::string& path)>;

struct CurlCommand {
  Request request;
  Trust trust;
  bool http2 = false;
};

// What a pasted curl command would send, and how. `read_file` supplies each @file.
// Throws UsageError for an option that would change the request and is not supported.
CurlCommand import_curl(std::string_view command, const FileReader& read_file);

}  // namespace eleventh::loadgen
