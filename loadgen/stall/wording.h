#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loadgen/stall/stall.h"

namespace eleventh::loadgen {

// The evidence in words, for the running commentary and the report alike.

std::string_view name_of(Mode mode);
std::string_view name_of(Verdict verdict);
std::string_view name_of(Milestone milestone);
std::string name_of(const Blocked& blocked, Mode mode);

std::string describe(const Baseline& baseline);
std::string describe(const Blocked& blocked);
std::string describe(const ControlAnswer& control);
std::string describe(const Release& release);
std::vector<std::string> describe(const DatabaseEvidence& database);  // At least one line.

}  // namespace eleventh::loadgen
