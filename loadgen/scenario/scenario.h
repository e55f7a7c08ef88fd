#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loadgen/request/request.h"
#include "loadgen/request/variables.h"
#include "loadgen/scenario/capture.h"
#include "loadgen/scenario/pattern.h"

namespace eleventh::loadgen {

// A message that is no data, and what to say to it.
struct Heartbeat {
  Pattern pattern;
  std::string answer;  // Empty for none.
};

struct ScenarioStep {
  std::optional<Request> request;  // Without one, the step goes on with the streams that are open.
  std::string captured_url;        // A URL that starts with a captured value. It replaces the request's.
  std::optional<std::string> send;
  std::optional<Pattern> expect;
  std::optional<Pattern> refuse;  // What matches is a refusal.
  std::optional<Pattern> until;   // What matches ends the measured step, though its stream goes on.
  std::vector<Capture> captures;
  std::vector<Heartbeat> heartbeats;  // Those of earlier steps too.
  std::vector<int> statuses;          // What counts as success. Empty means 2xx and 304.

  [[nodiscard]] bool opens_websocket() const { return request && request->url.websocket(); }
};

// What every user does. The last step is the one measured, and the others are its setup.
// A plain URL is a scenario of one step.
struct Scenario {
  Url url;  // What reports name.
  std::vector<ScenarioStep> steps;
  std::vector<std::string> values;  // Users take them in turn as {{value}}.
  Variables variables;              // They may hold {{user}} and {{value}}.
  Trust trust;
  bool keeps_cookies = false;
  bool http2 = false;
  int streams_per_connection = 0;  // With 0, all users share one HTTP/2 connection.

  // Whether the measured step is on a WebSocket.
  [[nodiscard]] bool websocket() const;

  // Whether users log in, or send a cookie or an authorization.
  [[nodiscard]] bool has_credentials() const;

  // Whether users send a Cookie header that was typed or pasted.
  [[nodiscard]] bool has_cookie() const;

  // Whether every URL that it names is on this machine.
  [[nodiscard]] bool is_loopback() const;

  [[nodiscard]] Variables variables_of(std::uint64_t user) const;

  // How many steps come before the first that may hold something: the measured one, a WebSocket, a GET
  // that accepts server-sent events, or one that the next step goes on with.
  [[nodiscard]] std::size_t login_steps() const;

  // Throws UsageError if a request could not be sent as valid HTTP.
  void check() const;
};

// The step that sends `request`. The body of a WebSocket's request is its first message.
ScenarioStep step_of(Request request);

}  // namespace eleventh::loadgen
