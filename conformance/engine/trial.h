#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "conformance/engine/environment.h"
#include "conformance/engine/outcome.h"

namespace eleventh::conformance {

// One run of one case. A property tells it what was expected and what was seen:
//
//     trial.note("10 users hold a slot each");
//     trial.require(!served, {{"POOL-1"}}, "user 11 waits", "user 11 is served");
//     trial.exercised("POOL-1");
class Trial {
 public:
  // Runs `input` against the environment's subject. Throws NoJudgement if the subject is lost.
  static Outcome run(const Property& property, const Case& input, Environment& environment,
                     Duration patience);

  Environment& environment() { return environment_; }
  const Timing& timing() const { return environment_.timing(); }
  bool declares(std::string_view profile) { return environment_.hello().declares(profile); }
  bool lacks(std::string_view feature) { return std::ranges::contains(environment_.hello().absent, feature); }
  // An app or a case without the features that the adapter has declared absent.
  json::object without_absent_features(json::object app);

  // How long to wait for what a rule promises. Whoever waits that long in vain calls timed_out().
  Duration patience() const { return patience_; }
  void timed_out() { outcome_.timed_out = true; }
  // Polls, for what no event announces. False if patience ran out.
  bool eventually(const std::function<bool()>& holds);

  // Says that the case could have shown this rule broken.
  void exercised(std::string_view rule) { outcome_.exercised.insert(rule); }
  // Adds a line to the case's account.
  void note(const std::string& what) { outcome_.rows.push_back({what, what}); }
  // Adds a line to the account. Unless `holds`, also records a violation and ends the case.
  void require(bool holds, const Blame& blame, const std::string& expected, const std::string& observed);
  // Ends the case without blame unless `holds`: for what is another property's business.
  static void assume(bool holds);

  // For a property that goes on after a violation and writes its own account.
  Outcome& outcome() { return outcome_; }

 private:
  Trial(Environment& environment, Duration patience) : environment_(environment), patience_(patience) {}

  Environment& environment_;
  Duration patience_;
  Outcome outcome_;
};

// For a span that has to stand out from the noise of a busy machine: a small time scale does not shorten it.
inline Duration at_least(const Trial& trial, int milliseconds) {
  return std::max(Duration(milliseconds), trial.timing().scaled(milliseconds));
}

// The element that a command's `key` names, counting from 1 and round again. `choices` is not empty.
template <typename Choices>
auto& nth_of(Choices& choices, const json::object& command, std::string_view key) {
  return choices[(std::max(number_at(command, key), 1) - 1) % choices.size()];
}

// A number of a case, held between 1 and `most` whatever a saved case says.
int count_at(const Case& input, std::string_view key, int most = 64);

}  // namespace eleventh::conformance
