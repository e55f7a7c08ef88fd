#pragma once

#include <optional>
#include <string>
#include <vector>

#include "conformance/engine/lab.h"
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

  std::string_view rule() const { return violation.blame.candidates().front(); }
};

struct Attempt {
  Outcome outcome;
  // One for each violation. None blames a rule of a profile that the subject does not have.
  std::vector<Finding> findings;
};

Attempt attempt(const Property& property, const Case& input, Lab& lab, Duration patience);

// Replaces `finding` with the smallest case, found within the time budget, that goes wrong in the
// same way. Returns false if it rests on a silence that does not happen again.
bool investigate(Finding& finding, Lab& lab);

}  // namespace eleventh::conformance
