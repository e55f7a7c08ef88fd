// A value for $1, $2 and so on. It travels apart from the statement, so it can never become SQL.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace eleventh {

// For bytea, as a parameter or a column.
struct Bytes {
  std::string data;
  bool operator==(const Bytes&) const = default;
};

class Parameter {
 public:
  // Throws a 400 for a NUL, which PostgreSQL's text cannot hold.
  Parameter(std::string_view text);
  Parameter(const std::string& text) : Parameter(std::string_view(text)) {}
  Parameter(const char* text)
      : Parameter(text != nullptr ? Parameter(std::string_view(text)) : Parameter(nullptr)) {}
  Parameter(const Bytes& bytes);
  Parameter(std::nullptr_t) {}
  Parameter(std::nullopt_t) {}

  // A char is text, and int8_t and uint8_t are numbers.
  Parameter(char character) : Parameter(std::string_view(&character, 1)) {}

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Parameter(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      text_ = number ? "true" : "false";
    } else {
      std::array<char, 48> digits{};
      text_.emplace(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
    }
  }

  template <class T>
  Parameter(const std::optional<T>& value) : Parameter(value ? Parameter(*value) : Parameter(nullptr)) {}

  // An array, as in "where id = any($1)".
  template <class T>
  Parameter(const std::vector<T>& values) : text_("{") {
    for (const T& value : values) append_element(Parameter(value));
    *text_ += '}';
  }

  // Null for NULL.
  const char* text() const { return text_ ? text_->c_str() : nullptr; }
  size_t size() const { return text_ ? text_->size() : 0; }

 private:
  void append_element(const Parameter& element);

  std::optional<std::string> text_;
};

using Parameters = std::span<const Parameter>;

}  // namespace eleventh
