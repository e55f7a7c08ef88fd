#include "conformance/engine/trial.h"

#include <fmt/format.h>

#include <thread>

#include "conformance/base/interrupt.h"
#include "conformance/engine/features.h"

namespace eleventh::conformance {
namespace {

struct CaseEnded : std::exception {};

}  // namespace

Outcome Trial::run(const Property& property, const Case& input, Environment& environment, Duration patience) {
  environment.begin_case();
  Trial trial(environment, patience);
  try {
    property.run(input, trial);
  } catch (const CaseEnded&) {
    environment.keep_in_flight(property, input);
    environment.check_alive();
    trial.outcome_.passed_over = trial.outcome_.violations.empty();
  } catch (const std::exception&) {
    environment.keep_in_flight(property, input);
    throw;
  }
  if (!trial.outcome_.violations.empty()) environment.keep_in_flight(property, input);
  return std::move(trial.outcome_);
}

json::object Trial::without_absent_features(json::object app) {
  json::value rest(std::move(app));
  for (const auto& feature : environment_.hello().absent) remove_feature(rest, feature);
  return std::move(rest.get_object());
}

bool Trial::eventually(const std::function<bool()>& holds) {
  const auto deadline = Clock::now() + patience_;
  while (!holds()) {
    stop_if_interrupted();
    if (Clock::now() > deadline) {
      timed_out();
      return false;
    }
    std::this_thread::sleep_for(Duration(3));
  }
  return true;
}

void Trial::require(bool holds, const Blame& blame, const std::string& expected,
                    const std::string& observed) {
  outcome_.rows.push_back({expected, holds ? expected : observed, !holds});
  if (!holds) {
    outcome_.violations.push_back({blame, fmt::format("expected: {}; but {}", expected, observed)});
    throw CaseEnded();
  }
}

void Trial::assume(bool holds) {
  if (!holds) {
    throw CaseEnded();
  }
}

int count_at(const Case& input, std::string_view key, int most) {
  return std::clamp(number_at(input, key), 1, most);
}

}  // namespace eleventh::conformance
