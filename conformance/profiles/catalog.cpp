#include "conformance/profiles/catalog.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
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

bool glob_matches(const std::string& glob, std::string_view name) {
  return fnmatch(glob.c_str(), std::string(name).c_str(), FNM_CASEFOLD) == 0;
}

std::vector<std::string_view> properties_matching(const std::string& glob) {
  std::vector<std::string_view> found;
  for (const auto& profile : profiles()) {
    for (const auto& property : profile.properties) {
      if (glob_matches(glob, property.name)) found.push_back(property.name);
    }
  }
  if (found.empty()) {
    throw UsageError(fmt::format("--cases: no property matches {}; a JSON report names them", excerpt(glob)));
  }
  return found;
}

std::set<std::string_view> rules_matching(const std::string& glob) {
  std::set<std::string_view> found;
  for (const auto& profile : profiles()) {
    for (const auto& rule : profile.rules) {
      if (glob_matches(glob, rule.id) || upper_case(glob) == upper_case(profile.name)) {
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

std::map<std::string_view, int> count_cases(const std::vector<std::string>& words) {
  constexpr int kMostCases = 1'000'000'000;
  std::map<std::string_view, int> counts;
  for (const auto& word : words) {
    const auto sign = word.find('=');
    const bool has_glob = sign != std::string::npos;
    const char* const last = word.data() + word.size();
    int count = 0;
    const auto parsed = std::from_chars(word.data() + (has_glob ? sign + 1 : 0), last, count);
    if (parsed.ptr != last || count < 1 || count > kMostCases) {
      throw UsageError(
          fmt::format("--cases takes N or GLOB=N, with N from 1 to {}, not {}", kMostCases, excerpt(word)));
    }
    for (const auto name : properties_matching(has_glob ? word.substr(0, sign) : "*")) counts[name] = count;
  }
  return counts;
}

}  // namespace eleventh::conformance
