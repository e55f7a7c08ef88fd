#include "loadgen/scenario/scenario_file.h"

#include <array>
#include <set>

#include "loadgen/base/text.h"
#include "loadgen/scenario/toml_fields.h"

namespace eleventh::loadgen {
namespace {

class StepReader {
 public:
  StepReader(const Request& typed, const Variables& variables, const FileReader& read_file)
      : typed_(&typed), variables_(&variables), read_file_(&read_file), known_{"user", "value"} {
    for (const auto& [name, value] : variables) {
      known_.insert(name);
    }
  }

  // Takes the steps in order.
  ScenarioStep read(const toml::table& table, bool last) {
    allow_only(table, {"url", "method", "headers", "body", "body_file", "form", "grpc", "websocket", "status",
                       "send", "expect", "capture", "reply", "refuse", "until"});
    ScenarioStep step;
    if (table.contains("url")) {
      read_request(table, last, step);
    } else {
      check_goes_on(table);
    }
    read_messages(table, last, step);
    read_captures(table, last, step);
    has_websocket_ = has_websocket_ || step.opens_websocket();
    has_request_ = true;
    return step;
  }

 private:
  // A string whose placeholders all have a value by now.
  [[nodiscard]] std::string template_of(const toml::node& node, std::string_view what) const {
    const std::string& text = text_of(node, what);
    for (const std::string_view name : placeholders_in(text)) {
      if (!known_.contains(name)) {
        fail_at(node.source(),
                fmt::format("{{{{{}}}}} is no variable, and no earlier step captures it", name));
      }
    }
    return text;
  }

  static Pattern pattern_of(const toml::node& node, const std::string& expression) {
    if (!placeholders_in(expression).empty()) {
      fail_at(node.source(), "a regular expression cannot hold a placeholder");
    }
    return at_line_of(node, [&] { return Pattern(expression); });
  }

  static std::optional<Pattern> optional_pattern(const toml::table& table, std::string_view key) {
    const toml::node* node = table.get(key);
    return node != nullptr ? std::optional(pattern_of(*node, text_of(*node, key))) : std::nullopt;
  }

  void check_goes_on(const toml::table& table) const {
    if (!has_request_) {
      fail_at(table.source(), "the first step needs a url; url = \"\" is the one on the command line");
    }
    for (const char* key :
         {"method", "headers", "body", "body_file", "form", "grpc", "websocket", "status"}) {
      if (const toml::node* node = table.get(key)) {
        fail_at(node->source(), fmt::format("{} needs a url in its step", key));
      }
    }
  }

  void read_request(const toml::table& table, bool last, ScenarioStep& step) const {
    const toml::node& url = *table.get("url");
    const std::string reference = with_leading_variable(template_of(url, "url"));
    Request request = *typed_;
    if (!last || !reference.empty()) {
      request = typed_->beside(at_line_of(url, [&] { return url_of(reference); }));
    }
    if (const toml::node* websocket = table.get("websocket")) {
      if (!websocket->is_boolean()) {
        fail_at(websocket->source(), "websocket must be true or false");
      }
      request.url.set_websocket(websocket->as_boolean()->get());
    }
    if (const toml::node* method = table.get("method")) {
      request.method = text_of(*method, "method");
      if (!is_http_token(request.method)) {
        fail_at(method->source(), "the method must be one word, such as POST");
      }
    }
    read_body(table, request);
    for (const auto& [name, value] : entries_of(table, "headers")) {
      const std::string text = template_of(*value, "a header");
      if (!is_http_token(name) || has_control_character(text)) {
        fail_at(value->source(), "a header needs a name of one word, and a value of one line");
      }
      request.set_header({name, text});
    }
    step = step_of(std::move(request));
    step.captured_url = reference.starts_with("{{") ? reference : "";
    read_statuses(table, step);
  }

  // A placeholder that starts a URL is a URL itself, and so is not escaped.
  [[nodiscard]] std::string with_leading_variable(const std::string& reference) const {
    const auto end = reference.starts_with("{{") ? reference.find("}}") + 2 : 0;
    return fill(reference.substr(0, end), *variables_) + reference.substr(end);
  }

  [[nodiscard]] Url url_of(const std::string& reference) const {
    Url url = typed_->url.follow(reference.starts_with("{{") ? "" : reference);
    if (!reference.empty() && !reference.starts_with("ws:") && !reference.starts_with("wss:")) {
      url.set_websocket(false);
    }
    return url;
  }

  void read_body(const toml::table& table, Request& request) const {
    const auto given = std::ranges::count_if(std::array{"body", "body_file", "form", "grpc"},
                                             [&](const char* key) { return table.contains(key); });
    if (given > 1) {
      fail_at(table.source(), "a step takes only one of body, body_file, form and grpc");
    }
    const auto content_of = [&](const toml::node& node) {
      const std::string& path = text_of(node, "a file's name");
      return at_line_of(node, [&] { return (*read_file_)(path); });
    };
    if (const toml::node* body = table.get("body")) {
      request.body = template_of(*body, "body");
    } else if (const toml::node* file = table.get("body_file")) {
      request.set_body_from_file(content_of(*file));
    } else if (const toml::node* message = table.get("grpc")) {
      request.set_grpc_message(content_of(*message));
    } else if (table.contains("form")) {
      std::vector<std::string> fields;
      for (const auto& [name, value] : entries_of(table, "form")) {
        fields.push_back(encode_but_placeholders(name) + '=' +
                         encode_but_placeholders(template_of(*value, "a field")));
      }
      request.body = fmt::format("{}", fmt::join(fields, "&"));
      request.set_header({"Content-Type", "application/x-www-form-urlencoded"});
    }
  }

  static std::string encode_but_placeholders(std::string_view text) {
    return restore_placeholders(percent_encode(text), text);
  }

  static void read_statuses(const toml::table& table, ScenarioStep& step) {
    const auto add = [&](const toml::node& status) {
      step.statuses.push_back(static_cast<int>(number_of(status, "a status", 100, 599)));
    };
    if (const toml::array* list = table.get_as<toml::array>("status")) {
      std::for_each(list->begin(), list->end(), add);
    } else if (const toml::node* status = table.get("status")) {
      add(*status);
    }
  }

  void read_messages(const toml::table& table, bool last, ScenarioStep& step) {
    if (const toml::node* send = table.get("send")) {
      if (step.request ? !step.opens_websocket() : !has_websocket_) {
        fail_at(send->source(), "send needs a WebSocket; set websocket = true, or use body for HTTP");
      }
      step.send = template_of(*send, "send");
    }
    step.expect = optional_pattern(table, "expect");
    step.refuse = optional_pattern(table, "refuse");
    step.until = optional_pattern(table, "until");
    for (const auto& [expression, answer] : entries_of(table, "reply")) {
      heartbeats_.push_back({pattern_of(*answer, expression), template_of(*answer, "a reply")});
    }
    step.heartbeats = heartbeats_;
    if (const toml::node* until = table.get("until"); until != nullptr && !last) {
      fail_at(until->source(), "only the last step can have until; any other ends at what it expects");
    }
  }

  void read_captures(const toml::table& table, bool last, ScenarioStep& step) {
    for (const auto& [name, node] : entries_of(table, "capture")) {
      if (last) {
        fail_at(node->source(), "no step follows that could use this capture");
      }
      if (!is_variable_name(name)) {
        fail_at(node->source(), "a capture's name takes letters, digits and _");
      }
      step.captures.push_back(capture_of(name, *node));
      if (const toml::node* fallback = node->as_table()->get("default")) {
        step.captures.back().fallback = text_of(*fallback, "default");
      }
      known_.insert(name);
    }
  }

  static Capture capture_of(const std::string& name, const toml::node& node) {
    const toml::table* source = node.as_table();
    if (source == nullptr || source->size() != (source->contains("default") ? 2U : 1U)) {
      fail_at(node.source(),
              "a capture has one of json, regex, header and cookie, as in { json = \"/token\" }");
    }
    allow_only(*source, {"json", "regex", "header", "cookie", "default"});
    constexpr std::array<std::string_view, 4> kKinds{"json", "regex", "header", "cookie"};
    const std::string_view kind =
        *std::ranges::find_if(kKinds, [&](auto key) { return source->contains(key); });
    const std::string& key = text_of(*source->get(kind), kind);
    if (kind == "header") {
      return {name, Capture::Source::kHeader, to_lower(key)};
    }
    if (kind == "cookie") {
      return {name, Capture::Source::kCookie, key};
    }
    if (kind == "json") {
      if (!key.empty() && !key.starts_with('/')) {
        fail_at(node.source(), "json takes a JSON pointer, such as \"/data/token\"");
      }
      return {name, Capture::Source::kJson, key};
    }
    const Pattern pattern = pattern_of(node, key);
    if (pattern.groups() != 1) {
      fail_at(node.source(), "regex needs exactly one group in parentheses; write any other as (?:...)");
    }
    return {name, Capture::Source::kRegex, "", pattern};
  }

  const Request* typed_;
  const Variables* variables_;
  const FileReader* read_file_;
  std::set<std::string, std::less<>> known_;
  std::vector<Heartbeat> heartbeats_;
  bool has_request_ = false;
  bool has_websocket_ = false;
};

toml::table parse_toml(std::string_view text, const std::string& name) {
  try {
    return toml::parse(text, std::string_view(name));
  } catch (const toml::parse_error& error) {
    // Its description ends with the text that it saw, which may be part of a password.
    const std::string_view description = error.description();
    fail_at(error.source(),
            fmt::format("this is not TOML: {}", description.substr(0, description.find(", saw"))));
  }
}

Variables read_variables(const toml::table& file, const std::string& name, const Variables& settings) {
  Variables variables;
  for (const auto& [key, value] : entries_of(file, "variables")) {
    if (!is_variable_name(key) || key == "user" || key == "value") {
      fail_at(value->source(), "a variable's name takes letters, digits and _, and is not user or value");
    }
    variables[key] = text_of(*value, "a variable");
  }
  for (const auto& [key, value] : settings) {
    if (!variables.contains(key)) {
      throw UsageError(fmt::format("--set {}: {} has no such entry under [variables]", key, name));
    }
    variables[key] = value;
  }
  return variables;
}

}  // namespace

Scenario parse_scenario(std::string_view text, const std::string& name, const Request& typed,
                        const Variables& settings, const FileReader& read_file) {
  const toml::table file = parse_toml(text, name);
  allow_only(file, {"step", "variables"});
  const toml::node* steps = file.get("step");
  if (steps == nullptr) {
    throw UsageError(fmt::format("{} has no [[step]]", name));
  }
  if (!steps->is_array_of_tables()) {
    fail_at(steps->source(), "each step starts with [[step]], in double brackets");
  }
  Scenario scenario{
      .url = typed.url, .variables = read_variables(file, name, settings), .keeps_cookies = true};
  Url origin = typed.url;
  origin.set_websocket(false);
  scenario.variables.emplace("origin", origin.scheme + "://" + origin.authority);
  StepReader reader(typed, scenario.variables, read_file);
  for (const toml::node& step : *steps->as_array()) {
    scenario.steps.push_back(reader.read(*step.as_table(), &step == &steps->as_array()->back()));
  }
  return scenario;
}

}  // namespace eleventh::loadgen
