#include "loadgen/request/variables.h"

#include <fmt/format.h>

#include "loadgen/request/url.h"

namespace eleventh::loadgen {
namespace {

constexpr std::string_view kNameLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
constexpr std::size_t kBraces = 2;

std::string escape_json(std::string_view value) {
  std::string escaped;
  for (const char c : value) {
    if (c == '"' || c == '\\') {
      escaped += {'\\', c};
    } else if (static_cast<unsigned char>(c) < ' ') {
      escaped += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

// Whether JSON is inside a string after `text`, given whether it was before.
bool is_in_string_after(std::string_view text, bool in_string) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      in_string = !in_string;
    } else if (text[i] == '\\') {
      ++i;
    }
  }
  return in_string;
}

}  // namespace

bool is_variable_name(std::string_view name) {
  return !name.empty() && name.find_first_not_of(kNameLetters) == std::string_view::npos;
}

std::vector<std::string_view> placeholders_in(std::string_view text) {
  std::vector<std::string_view> names;
  for (auto at = text.find("{{"); at != std::string_view::npos; at = text.find("{{", at + 1)) {
    const std::string_view rest = text.substr(at + kBraces);
    const std::string_view name = rest.substr(0, rest.find_first_not_of(kNameLetters));
    if (!name.empty() && rest.substr(name.size()).starts_with("}}")) {
      names.push_back(name);
    }
  }
  return names;
}

std::string fill(std::string_view text, const Variables& variables, Escape escape) {
  std::string filled;
  std::size_t copied = 0;
  bool in_json_string = false;
  for (const std::string_view name : placeholders_in(text)) {
    if (const auto variable = variables.find(name); variable != variables.end()) {
      const auto name_at = static_cast<std::size_t>(name.data() - text.data());
      const std::string_view before = text.substr(copied, name_at - kBraces - copied);
      in_json_string = escape == Escape::kJson && is_in_string_after(before, in_json_string);
      filled += before;
      if (escape == Escape::kPercent) {
        filled += percent_encode(variable->second);
      } else {
        filled += in_json_string ? escape_json(variable->second) : variable->second;
      }
      copied = name_at + name.size() + kBraces;
    }
  }
  return filled += text.substr(copied);
}

}  // namespace eleventh::loadgen
