#pragma once

// What an adapter says, checked and typed. Anything malformed throws NoJudgement.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/base/json.h"
#include "conformance/base/time.h"

namespace eleventh::conformance {

inline constexpr int kProtocolVersion = 1;
inline constexpr std::size_t kMaxMessageBytes = 8 << 20;
inline constexpr std::size_t kMaxTraceEvents = 50'000;
inline constexpr std::size_t kMaxTraceBytes = 32 << 20;

struct Hello {
  int port = 0;
  std::string name;
  std::vector<std::string> profiles;
  // Features of those profiles that the framework lacks.
  std::vector<std::string> absent;

  bool declares(std::string_view profile) const;
};

// One line of a trace. Texts that the adapter left out or set to null are empty.
struct Event {
  std::string request;
  std::string kind;
  std::string name;
  std::string context;
  std::string state;
  std::string thread;
  std::string instance;
  std::string value;
  std::size_t done = 0;
  bool threw = false;
  // The whole event, for the fields that only one profile has.
  json::object fields;
  // The position in the trace.
  std::size_t index = 0;
  // It happened between these, by the suite's clock.
  Clock::time_point earliest;
  Clock::time_point latest;
};

// For a message that the protocol does not allow.
[[noreturn]] void refuse(std::string_view problem, const json::object& message);
// For a rule that compares these. If they were left out, all would seem to be the same.
const std::string& thread_of(const Event& event);
const std::string& instance_of(const Event& event);

json::object parse_message(std::string_view text);
// Empty if the line is no announcement, such as a framework's banner.
std::optional<Hello> parse_announcement(std::string_view line);
Hello parse_hello(const json::object& message);
// The message's `port`, or `otherwise` if it has none.
int parse_port(const json::object& message, int otherwise);
std::vector<Event> parse_events(json::object message);

}  // namespace eleventh::conformance
