#include <algorithm>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/cli/arguments.h"
#include "loadgen/request/curl.h"

namespace eleventh::loadgen {
namespace {

// Trimmed, and without the blank ones.
std::vector<std::string> read_lines(const std::string& path) {
  const std::string text = read_text(path);
  std::vector<std::string> lines;
  for (std::string_view rest = trim(text); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    lines.emplace_back(trim(line));
    rest = trim(rest.substr(line.size()));
  }
  if (lines.empty()) {
    throw UsageError(path + " is empty");
  }
  return lines;
}

Request from_curl(std::string_view typed) {
  const std::string argument(without_bom(typed));
  // A command that is taken for a path would be quoted, credentials and all, in the error.
  const bool is_command = argument.find("://") != std::string::npos ||
                          argument.find('\n') != std::string::npos || trim(argument).starts_with("curl ") ||
                          trim(argument).starts_with("$ ");
  return import_curl(is_command ? argument : read_text(argument.substr(argument.starts_with('@') ? 1 : 0)),
                     read_bytes);
}

// A header on the command line replaces those of its name in the curl command.
void add_headers(Request& request, const RequestArguments& arguments) {
  std::vector<Header> typed;
  for (const std::string& argument : arguments.headers) {
    for (const std::string& line :
         argument.starts_with('@') ? read_lines(argument.substr(1)) : std::vector{argument}) {
      typed.push_back(Header::parse(line));
    }
  }
  std::string cookies;
  for (const std::string& cookie : arguments.cookies) {
    if (cookie.find('=') == std::string::npos) {
      throw UsageError("a cookie must be written as name=value");
    }
    cookies += (cookies.empty() ? "" : "; ") + cookie;
  }
  if (!cookies.empty()) {
    typed.push_back({"Cookie", cookies});
  }
  std::erase_if(request.headers, [&](const Header& pasted) {
    return std::ranges::any_of(
        typed, [&](const Header& own) { return to_lower(own.name) == to_lower(pasted.name); });
  });
  request.headers.insert(request.headers.end(), typed.begin(), typed.end());
}

}  // namespace

Request build_request(const RequestArguments& arguments) {
  if (arguments.url.empty() && arguments.curl.empty()) {
    throw UsageError("give a URL, or --curl with a command; see --help");
  }
  Request request = arguments.curl.empty() ? Request{} : from_curl(arguments.curl);
  if (!arguments.url.empty()) {
    request.url = Url::parse(arguments.url);
  }
  if (!arguments.method.empty()) {
    request.method = arguments.method;
  }
  add_headers(request, arguments);
  // Browsers copy a WebSocket's request with an http address.
  if (const std::string* upgrade = request.header("upgrade");
      upgrade != nullptr && to_lower(*upgrade) == "websocket") {
    request.url.scheme = request.url.tls() ? "wss" : "ws";
  }
  if (const auto& data = arguments.data) {
    request.body = data->starts_with('@') ? read_bytes(data->substr(1)) : *data;
  }
  if (!arguments.values_file.empty()) {
    request.values = read_lines(arguments.values_file);
  }
  if (!arguments.ca_file.empty()) {
    request.ca_file = arguments.ca_file;
  }
  request.insecure = request.insecure || arguments.insecure;
  return request;
}

}  // namespace eleventh::loadgen
