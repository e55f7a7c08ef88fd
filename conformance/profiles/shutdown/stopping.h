#pragma once

// Each case of `shutdown` starts a process of its own, and stops it with the control message `stop` or
// SIGTERM.

#include <csignal>
#include <functional>
#include <utility>

#include "conformance/base/errors.h"
#include "conformance/base/interrupt.h"
#include "conformance/engine/deployment.h"

namespace eleventh::conformance::shutdown {

inline json::object with_shutdown(json::object settings, Duration grace, Duration drain, Objects parts = {}) {
  settings["shutdown"] = json::object{
      {"grace_ms", grace.count()}, {"drain_ms", drain.count()}, {"parts", array_of(std::move(parts))}};
  return settings;
}

// A process that has been told to stop, one way or the other.
class Stopping {
 public:
  Stopping(Subject& subject, bool signalled) : signalled_(signalled) {
    if (signalled) {
      subject.signal(SIGTERM);
    } else {
      subject.call("stop");
    }
  }

  // Talks to the adapter. After SIGTERM the process may have exited, which is then no crash.
  void unless_gone(const std::function<void()>& talk) const {
    try {
      talk();
    } catch (const NoJudgement&) {
      if (!signalled_ || interrupted()) {
        throw;
      }
    }
  }

  Blame blame(std::string_view rule, std::string_view symptom, RuleIds suspects = {}) const {
    if (signalled_) {
      suspects.emplace_back("STOP-3");
    }
    return {suspects, rule, symptom};
  }

 private:
  bool signalled_;
};

// Longer than any case that means to end before it.
inline Duration ample_drain(const Trial& trial) { return trial.timing().patience() * kMaxPatiences; }

}  // namespace eleventh::conformance::shutdown
