#pragma once

#include <optional>
#include <string>
#include <vector>

#include "conformance/engine/environment.h"
#include "conformance/engine/outcome.h"

namespace eleventh::conformance {

// A violation, with the case that shows it.
struct Finding {
  const Property* property = nullptr;
  Case input;
  // The app as it was installed.
  json::object app;
  Violation violation;
  std::vector<Row> rows;
  bool timed_out = false;
  // Where the case was saved, and the command that runs it again.
  std::string file;
  std::string replay;
  // For shrinking `input`, as it was generated.
  std::shared_ptr<const rc::Shrinkable<Case>> shrinkable;
  // Shrinking ended before it could rule out the other rules that may explain it.
  bool blame_is_unsettled = false;

  std::string_view rule() const { return violation.blame.candidates().front(); }
  // The way in which the rule is broken, as one word that a known-failures file can name.
  std::string symptom() const;
};

struct Attempt {
  Outcome outcome;
  // One for each violation. None blames a rule of a profile that the subject does not have.
  std::vector<Finding> findings;
};

Attempt attempt(const Property& property, const Case& input, Environment& environment, Duration patience);

// Replaces `finding` with the smallest case, found within the time budget, that goes wrong in the
// same way. Returns false if it rests on a silence that does not happen again.
// Unless it may `shrink`, it only confirms a silence.
bool investigate(Finding& finding, Environment& environment, bool shrink);

}  // namespace eleventh::conformance
