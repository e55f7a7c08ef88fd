#pragma once

// Cases for workload.h. Each case has only some of the ops (swarm testing), so that those meet often.

#include <vector>

#include "conformance/engine/commands.h"

namespace eleventh::conformance::workload {

// An op, or a kind of statement, and the chance in a hundred that a case has it.
struct Feature {
  std::string_view name;
  int chance;
  int weight = 1;
};
using Features = std::vector<Feature>;

// Those of a profile, with their chances multiplied by `percent` / 100.
Features request_features(int percent = 100);
Features thread_features(int percent = 100);
Features pool_features(int percent = 100);
Features stream_features(int percent = 100);

Case draw_settings(const std::vector<Features>& groups);
// Arrivals, gates and departures, and the failures and checks of whatever the case's programs use.
std::vector<CommandKind> command_kinds();
// Crowds that come again and again, with nothing to hold them back.
std::vector<CommandKind> crowd_command_kinds();

// With the shrinking of programs, and the means to leave a rule's circumstances out.
Property property_of(std::string_view name, RuleIds rules, int cases, std::function<Case()> draw_settings,
                     std::vector<CommandKind> kinds = command_kinds());

}  // namespace eleventh::conformance::workload
