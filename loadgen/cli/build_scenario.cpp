#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/cli/arguments.h"
#include "loadgen/request/curl.h"
#include "loadgen/scenario/scenario_file.h"

namespace eleventh::loadgen {
namespace {

namespace fs = std::filesystem;

struct Line {
  std::size_t number = 0;
  std::string text;
};

// Trimmed, and without the blank ones.
std::vector<Line> read_lines(const std::string& path) {
  const std::string text = read_text(path);
  std::vector<Line> lines;
  std::size_t number = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (++number; !trim(line).empty()) {
      lines.push_back({number, std::string(trim(line))});
    }
  }
  if (lines.empty()) {
    throw UsageError(path + " is empty");
  }
  return lines;
}

std::vector<std::string> read_values(const std::string& path) {
  std::vector<std::string> values;
  for (Line& line : read_lines(path)) {
    if (has_control_character(line.text)) {
      throw UsageError(fmt::format("{}, line {}: a value holds a control character", path, line.number));
    }
    values.push_back(std::move(line.text));
  }
  return values;
}

std::vector<Header> read_headers(const std::string& path) {
  std::vector<Header> headers;
  for (const Line& line : read_lines(path)) {
    try {
      headers.push_back(Header::parse(line.text));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}, line {}: {}", path, line.number, error.what()));
    }
  }
  return headers;
}

bool starts_as_curl(std::string_view text) {
  text = trim(without_bom(text));
  return text.starts_with("curl ") || text.starts_with("curl\u00A0") || text.starts_with("curl.exe ") ||
         text.starts_with("$ ");
}

CurlCommand from_curl(std::string_view typed) {
  const std::string argument(without_bom(typed));
  // A command that is taken for a path would be quoted, credentials and all, in the error.
  const bool is_command = argument.contains("://") || argument.contains('\n') || starts_as_curl(argument);
  return import_curl(is_command ? argument : read_text(argument.substr(argument.starts_with('@') ? 1 : 0)),
                     read_bytes);
}

// A header on the command line replaces those of its name in the curl command.
void add_headers(Request& request, const RequestArguments& arguments) {
  std::vector<Header> typed;
  for (const std::string& argument : arguments.headers) {
    const std::vector<Header> more =
        argument.starts_with('@') ? read_headers(argument.substr(1)) : std::vector{Header::parse(argument)};
    typed.insert(typed.end(), more.begin(), more.end());
  }
  std::string cookies;
  for (const std::string& cookie : arguments.cookies) {
    if (!cookie.contains('=')) {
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

// The options override what was pasted.
Request build_request(Request request, const RequestArguments& arguments) {
  if (!arguments.url.empty()) {
    request.url = Url::parse(arguments.url);
  }
  if (!arguments.method.empty()) {
    request.method = arguments.method;
  }
  add_headers(request, arguments);
  // Browsers copy a WebSocket's request with an http address.
  if (const std::string* upgrade = request.header("upgrade");
      upgrade != nullptr && equals_lower(*upgrade, "websocket")) {
    request.url.set_websocket(true);
  }
  if (arguments.data && !arguments.grpc_file.empty()) {
    throw UsageError("--grpc gives the body, so leave out --data");
  }
  if (const auto& data = arguments.data; data && data->starts_with('@')) {
    request.set_body_from_file(read_bytes(data->substr(1)));
  } else if (data) {
    request.body = data;
  } else if (!arguments.grpc_file.empty()) {
    request.set_grpc_message(read_bytes(arguments.grpc_file));
  }
  return request;
}

// A bare name that is no file here is that of a ready scenario.
fs::path find_scenario(const std::string& typed) {
  if (typed == "-" || typed.find_first_of("/.") != std::string::npos || fs::is_regular_file(typed)) {
    return typed;
  }
  const fs::path folder =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "share/eleventh/scenarios";
  std::set<std::string> names;
  std::error_code missing;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, missing)) {
    names.insert(file.path().stem());
  }
  if (!names.contains(typed)) {
    throw UsageError(
        fmt::format("there is no scenario {}; {} has: {}", typed, folder.string(), fmt::join(names, ", ")));
  }
  return folder / (typed + ".toml");
}

Scenario read_scenario(const std::string& typed, const Request& request,
                       const std::vector<std::string>& settings) {
  Variables variables;
  for (const std::string& setting : settings) {
    const auto equals = setting.find('=');
    if (equals == std::string::npos) {
      throw UsageError("--set must be written as name=value");
    }
    variables[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  const fs::path path = find_scenario(typed);
  return parse_scenario(read_text(path), path, request, variables,
                        [&](const std::string& name) { return read_bytes(path.parent_path() / name); });
}

bool calls_grpc(const Scenario& scenario) {
  return std::ranges::any_of(
      scenario.steps, [](const ScenarioStep& step) { return step.request && step.request->is_grpc(); });
}

}  // namespace

Scenario build_scenario(const RequestArguments& arguments) {
  if (arguments.scenario.empty() && !arguments.settings.empty()) {
    throw UsageError("--set needs --scenario");
  }
  if (arguments.url.empty() && arguments.curl.empty()) {
    throw UsageError("give a URL, or --curl with a command; see --help");
  }
  const CurlCommand pasted = arguments.curl.empty() ? CurlCommand{} : from_curl(arguments.curl);
  const Request request = build_request(pasted.request, arguments);
  Scenario scenario = arguments.scenario.empty()
                          ? Scenario{.url = request.url, .steps = {step_of(request)}}
                          : read_scenario(arguments.scenario, request, arguments.settings);
  if (!arguments.values_file.empty()) {
    scenario.values = read_values(arguments.values_file);
  }
  if (!arguments.expect.empty()) {
    scenario.steps.back().expect = Pattern(arguments.expect);
  }
  scenario.trust = {arguments.insecure || pasted.trust.insecure,
                    arguments.ca_file.empty() ? pasted.trust.ca_file : arguments.ca_file};
  scenario.http2 = arguments.http2 || pasted.http2 || calls_grpc(scenario);
  scenario.streams_per_connection = arguments.streams;
  if (arguments.streams > 0 && !scenario.http2) {
    throw UsageError("--streams needs --http2");
  }
  scenario.check();
  return scenario;
}

Scenario build_side_scenario(const Scenario& main, const std::string& typed) {
  Scenario side = main;
  const Request& first_after_login = *main.steps[main.login_steps()].request;
  if (typed.starts_with('@') && typed.ends_with(".toml")) {
    Url home = main.url;
    home.set_websocket(false);
    const Scenario own = read_scenario(typed.substr(1), main.steps.front().request->beside(home), {});
    side.steps = own.steps;
    side.variables = own.variables;
    side.keeps_cookies = true;
    side.url = side.steps[side.login_steps()].request->url;
  } else {
    const bool pasted = typed.starts_with('@') || starts_as_curl(typed);
    const Request request =
        pasted ? from_curl(typed).request : first_after_login.beside(main.url.resolve(typed));
    side.steps.resize(main.login_steps());
    side.steps.push_back(step_of(request));
    side.url = request.url;
  }
  side.http2 = calls_grpc(side) || (main.http2 && side.url.same_origin(main.url));
  side.check();
  return side;
}

}  // namespace eleventh::loadgen
