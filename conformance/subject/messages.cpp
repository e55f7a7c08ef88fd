#include "conformance/subject/messages.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <utility>

#include "conformance/base/errors.h"
#include "conformance/base/text.h"

namespace eleventh::conformance {
namespace {

// Tokens may be of any scalar type, since a thread's id is a number in most languages.
std::string token_at(const json::object& message, std::string_view key) {
  const auto* value = message.if_contains(key);
  if (value == nullptr || value->is_null()) {
    return {};
  }
  if (value->is_structured()) {
    refuse(fmt::format("`{}` must be a string", key), message);
  }
  return value->is_string() ? std::string(value->get_string()) : to_text(*value);
}

std::int64_t integer_at(const json::object& message, std::string_view key, std::int64_t least,
                        std::int64_t most) {
  const auto* value = message.if_contains(key);
  boost::system::error_code error;
  const auto number = value != nullptr ? value->to_number<std::int64_t>(error) : 0;
  if (value == nullptr || error || number < least || number > most) {
    refuse(fmt::format("`{}` must be a whole number from {} to {}", key, least, most), message);
  }
  return number;
}

Event parse_event(json::object object) {
  Event event{.fields = std::move(object)};
  auto& fields = event.fields;
  event.request = token_at(fields, "request");
  event.kind = token_at(fields, "event");
  event.name = token_at(fields, "name");
  event.context = token_at(fields, "context");
  event.state = token_at(fields, "state");
  event.thread = token_at(fields, "thread");
  event.instance = token_at(fields, "instance");
  event.value = token_at(fields, "value");
  if (event.kind.empty() || !fields.contains("request")) {
    refuse("an event needs `event` and `request`", fields);
  }
  if (event.kind == "leave") {
    event.done = static_cast<std::size_t>(integer_at(fields, "done", 0, 1'000'000));
    if (!fields["threw"].is_bool()) {
      refuse("`threw` must be true or false", fields);
    }
    event.threw = fields["threw"].get_bool();
  }
  return event;
}

}  // namespace

bool Hello::declares(std::string_view profile) const { return std::ranges::contains(profiles, profile); }

void refuse(std::string_view problem, const json::object& message) {
  throw NoJudgement(
      fmt::format("the adapter broke the protocol: {}, in {}", problem, printable(to_text(message), 200)));
}

const std::string& thread_of(const Event& event) {
  if (event.thread.empty()) refuse("a declared profile needs `thread`", event.fields);
  return event.thread;
}

const std::string& instance_of(const Event& event) {
  if (event.instance.empty()) refuse("an executor's events need `instance`", event.fields);
  return event.instance;
}

json::object parse_message(std::string_view text) {
  try {
    return std::move(
        parse_json(text, json::make_shared_resource<json::monotonic_resource>(text.size() * 4)).as_object());
  } catch (const std::exception&) {
    throw NoJudgement(fmt::format(
        "the adapter broke the protocol: {} is not a JSON object nested at most 64 deep", excerpt(text)));
  }
}

std::optional<Hello> parse_announcement(std::string_view line) {
  if (!line.starts_with('{') || !line.contains("\"protocol\"")) {
    return std::nullopt;
  }
  const auto message = parse_message(line);
  auto hello = parse_hello(message);
  hello.port = static_cast<int>(integer_at(message, "port", 1, 65535));
  return hello;
}

Hello parse_hello(const json::object& message) {
  if (token_at(message, "protocol") != std::to_string(kProtocolVersion)) {
    refuse(fmt::format("this suite speaks `protocol` {}", kProtocolVersion), message);
  }
  const auto* profiles = message.if_contains("profiles");
  if (profiles == nullptr || !profiles->is_array() ||
      !std::ranges::all_of(profiles->get_array(), &json::value::is_string)) {
    refuse("`profiles` must be a list of names", message);
  }
  Hello hello;
  hello.name = printable(token_at(message, "name"), 100);
  for (const auto& profile : profiles->get_array()) {
    hello.profiles.emplace_back(profile.get_string());
  }
  if (const auto* absent = message.if_contains("absent"); absent != nullptr && !absent->is_null()) {
    if (!absent->is_array() || !std::ranges::all_of(absent->get_array(), &json::value::is_string)) {
      refuse("`absent` must be a list of names", message);
    }
    for (const auto& feature : absent->get_array())
      hello.absent.push_back(printable(feature.get_string(), 100));
  }
  if (hello.profiles.empty()) {
    refuse("`profiles` must name a profile, such as core", message);
  }
  return hello;
}

int parse_port(const json::object& message, int otherwise) {
  return token_at(message, "port").empty() ? otherwise
                                           : static_cast<int>(integer_at(message, "port", 1, 65535));
}

std::vector<Event> parse_events(json::object message) {
  if (const auto* list = message.if_contains("events"); list != nullptr && list->is_null()) {
    return {};  // How some languages write an empty list.
  }
  auto* list = message["events"].if_array();
  if (list == nullptr || !std::ranges::all_of(*list, &json::value::is_object)) {
    refuse("`events` must be a list of objects", message);
  }
  if (list->size() > kMaxTraceEvents) {
    throw NoJudgement(fmt::format("the trace is past the limit of {} events", kMaxTraceEvents));
  }
  std::vector<Event> events;
  events.reserve(list->size());
  for (auto& fields : *list) {
    events.push_back(parse_event(std::move(fields.get_object())));
  }
  return events;
}

}  // namespace eleventh::conformance
