#pragma once

#include <stdexcept>

namespace eleventh::conformance {

// The user's options or files are wrong. Exit status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The run cannot go on: the subject crashed, fell silent or talked nonsense. Exit status 3.
struct NoJudgement : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The adapter left a control message unanswered.
struct AdapterSilent : NoJudgement {
  using NoJudgement::NoJudgement;
};

}  // namespace eleventh::conformance
