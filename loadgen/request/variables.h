#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace eleventh::loadgen {

// One user's value for each placeholder, such as {{user}}.
using Variables = std::map<std::string, std::string, std::less<>>;

// How a value is made to stay text in the place where it goes.
enum class Escape : std::uint8_t {
  kNone,
  kPercent,
  kJson,  // Inside a string. Anywhere else, the value is itself JSON.
};

bool is_variable_name(std::string_view name);

// The names of the placeholders in `text`.
std::vector<std::string_view> placeholders_in(std::string_view text);

// Replaces each placeholder that has a value, and leaves any other as it is. Values are not searched
// for placeholders in turn.
std::string fill(std::string_view text, const Variables& variables, Escape escape = Escape::kNone);

}  // namespace eleventh::loadgen
