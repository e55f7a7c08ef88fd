#include "conformance/profiles/catalog.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <stdexcept>

#include "conformance/base/errors.h"
#include "conformance/base/text.h"

namespace eleventh::conformance {

Profile core_profile();
Profile executors_profile();
Profile threads_profile();
Profile pool_profile();
Profile sse_profile();
Profile websocket_profile();
Profile lazy_profile();
Profile queue_profile();
Profile scheduler_profile();
Profile shutdown_profile();
Profile reload_profile();

const std::vector<Profile>& profiles() {
  static const std::vector<Profile> kProfiles{
      core_profile(),      executors_profile(), threads_profile(), pool_profile(),
      sse_profile(),       websocket_profile(), lazy_profile(),    queue_profile(),
      scheduler_profile(), shutdown_profile(),  reload_profile(),
  };
  return kProfiles;
}

namespace {

std::set<std::string_view> rules_matching(const std::string& glob) {
  const auto matches = [&](std::string_view name) {
    return fnmatch(glob.c_str(), std::string(name).c_str(), FNM_CASEFOLD) == 0;
  };
  std::set<std::string_view> found;
  for (const auto& profile : profiles()) {
    for (const auto& rule : profile.rules) {
      if (matches(rule.id) || upper_case(glob) == upper_case(profile.name)) {
        found.insert(rule.id);
      }
    }
  }
  if (found.empty()) {
    throw UsageError(fmt::format("no rule or profile matches {}; --list shows them", excerpt(glob)));
  }
  return found;
}

}  // namespace

const Rule* find_rule(std::string_view id) {
  for (const auto& profile : profiles()) {
    if (const auto found = std::ranges::find(profile.rules, id, &Rule::id); found != profile.rules.end()) {
      return &*found;
    }
  }
  return nullptr;
}

const Property* find_property(std::string_view name) {
  for (const auto& profile : profiles()) {
    const auto found = std::ranges::find(profile.properties, name, &Property::name);
    if (found != profile.properties.end()) {
      return &*found;
    }
  }
  return nullptr;
}

const Profile& profile_of(std::string_view rule) {
  for (const auto& profile : profiles()) {
    if (std::ranges::count(profile.rules, rule, &Rule::id) > 0) {
      return profile;
    }
  }
  throw std::logic_error(fmt::format("no rule is called {}", rule));
}

std::set<std::string_view> select_rules(const std::vector<std::string>& include,
                                        const std::vector<std::string>& exclude) {
  auto selected = include.empty() ? rules_matching("*") : std::set<std::string_view>();
  for (const auto& glob : include) {
    selected.merge(rules_matching(glob));
  }
  for (const auto& glob : exclude) {
    for (const auto rule : rules_matching(glob)) {
      selected.erase(rule);
    }
  }
  if (selected.empty()) {
    throw UsageError("--exclude leaves no rule to judge");
  }
  return selected;
}

}  // namespace eleventh::conformance
