#include "loadgen/scenario/pattern.h"

#include <re2/re2.h>

#include "loadgen/base/errors.h"

namespace eleventh::loadgen {

Pattern::Pattern(const std::string& expression) : compiled_(std::make_shared<RE2>(expression, RE2::Quiet)) {
  if (!compiled_->ok()) {
    throw UsageError("the regular expression is not valid: " + compiled_->error());
  }
}

int Pattern::groups() const { return compiled_->NumberOfCapturingGroups(); }

bool Pattern::found_in(std::string_view text) const { return RE2::PartialMatch(text, *compiled_); }

std::optional<std::string> Pattern::first_group_in(std::string_view text) const {
  std::string group;
  return RE2::PartialMatch(text, *compiled_, &group) ? std::optional(group) : std::nullopt;
}

}  // namespace eleventh::loadgen
