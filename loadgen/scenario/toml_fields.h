#pragma once

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "loadgen/base/errors.h"

// Reading TOML so that each mistake is a UsageError with its file and line. No value is ever quoted,
// since it may be a password.
namespace eleventh::loadgen {

[[noreturn]] inline void fail_at(const toml::source_region& place, std::string_view mistake) {
  throw UsageError(
      fmt::format("{}, line {}: {}", place.path ? *place.path : "the scenario", place.begin.line, mistake));
}

// Calls `read`, and gives any UsageError from it the line of `node`.
template <typename Read>
auto at_line_of(const toml::node& node, const Read& read) {
  try {
    return read();
  } catch (const UsageError& error) {
    fail_at(node.source(), error.what());
  }
}

inline const std::string& text_of(const toml::node& node, std::string_view what) {
  if (!node.is_string()) {
    fail_at(node.source(), fmt::format("{} must be a string, in quotes", what));
  }
  return node.as_string()->get();
}

inline std::int64_t number_of(const toml::node& node, std::string_view what, std::int64_t least,
                              std::int64_t most) {
  if (!node.is_integer() || node.as_integer()->get() < least || node.as_integer()->get() > most) {
    fail_at(node.source(), fmt::format("{} must be a number from {} to {}", what, least, most));
  }
  return node.as_integer()->get();
}

struct TomlEntry {
  std::string key;
  const toml::node* value = nullptr;
};

// The entries of the table `key`, in the order of the file. None if it is missing.
inline std::vector<TomlEntry> entries_of(const toml::table& parent, std::string_view key) {
  const toml::node* node = parent.get(key);
  if (node != nullptr && !node->is_table()) {
    fail_at(node->source(), fmt::format("{0} must be a table, as in {0} = {{ name = ... }}", key));
  }
  std::vector<TomlEntry> entries;
  if (node != nullptr) {
    for (const auto& [name, value] : *node->as_table()) {
      entries.push_back({std::string(name.str()), &value});
    }
  }
  std::ranges::sort(entries, [](const TomlEntry& a, const TomlEntry& b) {
    return a.value->source().begin < b.value->source().begin;
  });
  return entries;
}

inline void allow_only(const toml::table& table, std::initializer_list<std::string_view> keys) {
  for (const auto& [key, value] : table) {
    if (!std::ranges::contains(keys, key.str())) {
      fail_at(key.source(),
              fmt::format("there is no key '{}' here; there are {}", key.str(), fmt::join(keys, ", ")));
    }
  }
}

}  // namespace eleventh::loadgen
