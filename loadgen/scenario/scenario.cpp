#include "loadgen/scenario/scenario.h"

#include <algorithm>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/request/message.h"

namespace eleventh::loadgen {
namespace {

bool uses_value(std::string_view text) { return text.contains("{{value}}"); }

bool opens_stream(const ScenarioStep& step) {
  const std::string* accept = step.request->header("accept");
  return step.opens_websocket() ||
         (step.request->effective_method() == "GET" && accept != nullptr && *accept == "text/event-stream");
}

}  // namespace

bool Scenario::websocket() const {
  return steps.back().request ? steps.back().opens_websocket()
                              : std::ranges::any_of(steps, &ScenarioStep::opens_websocket);
}

bool Scenario::has_credentials() const {
  const std::optional<Request>& request = steps.front().request;
  return steps.size() > 1 || !url.credentials.empty() || request->header("cookie") != nullptr ||
         request->header("authorization") != nullptr;
}

bool Scenario::has_cookie() const { return steps[login_steps()].request->header("cookie") != nullptr; }

bool Scenario::is_loopback() const {
  return std::ranges::all_of(
      steps, [](const ScenarioStep& step) { return !step.request || step.request->url.is_loopback(); });
}

Variables Scenario::variables_of(std::uint64_t user) const {
  Variables own{{"user", std::to_string(user)}};
  if (!values.empty()) {
    own["value"] = values[(user - 1) % values.size()];
  }
  Variables all = own;
  for (const auto& [name, text] : variables) {
    all[name] = fill(text, own);
  }
  return all;
}

std::size_t Scenario::login_steps() const {
  std::size_t count = 0;
  while (count + 1 < steps.size() && !opens_stream(steps[count]) && steps[count + 1].request) {
    ++count;
  }
  return count;
}

void Scenario::check() const {
  const Variables first_user = variables_of(1);
  for (const ScenarioStep& step : steps) {
    const std::string sent = (step.request ? build_message(*step.request, first_user, {}).http1 : "") +
                             fill(step.send.value_or(""), first_user);
    const bool in_variable =
        std::ranges::any_of(variables, [](const auto& variable) { return uses_value(variable.second); });
    if (values.empty() && (uses_value(sent) || in_variable)) {
      throw UsageError("{{value}} needs --values FILE, with one value a line");
    }
  }
}

ScenarioStep step_of(Request request) {
  ScenarioStep step;
  if (request.url.websocket()) {
    step.send = std::exchange(request.body, std::nullopt);
  }
  step.request = std::move(request);
  return step;
}

}  // namespace eleventh::loadgen
