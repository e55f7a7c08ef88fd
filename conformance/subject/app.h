#pragma once

// The parts of an app, as docs/adapter-protocol.md describes them.

#include <string_view>

#include "conformance/base/json.h"

namespace eleventh::conformance {

// Bytes with which a sender has to wait for its reader.
inline constexpr int kMoreThanSocketsBuffer = 8 << 20;

json::object action(std::string_view name, json::object fields = {});
json::object step(std::string_view id, Objects actions = {});
json::object hook(std::string_view kind, std::string_view id, Objects actions = {});
// Answers GET at `/id`.
json::object route(std::string_view id, Objects actions = {});
json::object app_of(Objects items, json::object settings = {});

// An action that runs a step inside it, such as `try` or `transaction`.
json::object around(std::string_view name, json::object inner, json::object fields = {});
json::object wait_at(std::string_view gate);
json::object throw_error();

}  // namespace eleventh::conformance
