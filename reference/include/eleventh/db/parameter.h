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

#include "eleventh/lifecycle/values.h"

namespace boost::json {
class array;
class object;
class value;
}  // namespace boost::json

namespace eleventh {

// For bytea, as a parameter or a column.
struct Bytes {
  std::string data;
  bool operator==(const Bytes&) const = default;
};

// The server chooses its type from the statement, except for Bytes.
class Parameter {
 public:
  // Throws a 400 for a NUL, which PostgreSQL's text cannot hold.
  Parameter(std::string_view text);
  Parameter(const std::string& text) : Parameter(std::string_view(text)) {}
  Parameter(const char* text)
      : Parameter(text != nullptr ? Parameter(std::string_view(text)) : Parameter(nullptr)) {}
  Parameter(Bytes bytes) : value_(std::move(bytes.data)), is_bytea_(true) {}
  Parameter(const Uuid& uuid) : value_(to_string(uuid)) {}
  Parameter(Date date) : value_(to_string(date)) {}
  Parameter(const JsonText& json) : Parameter(json.text) {}
  Parameter(std::nullptr_t) {}
  Parameter(std::nullopt_t) {}

  // A char is text, and int8_t and uint8_t are numbers.
  Parameter(char character) : Parameter(std::string_view(&character, 1)) {}

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Parameter(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      value_ = number ? "true" : "false";
    } else {
      std::array<char, 48> digits{};
      value_.emplace(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
    }
  }

  // To the microsecond. A column without a time zone gets it in UTC.
  template <class Resolution>
  Parameter(std::chrono::sys_time<Resolution> time)
      : value_(to_string(std::chrono::floor<Timestamp::duration>(time))) {}

  template <class Json>
    requires std::same_as<Json, boost::json::value> || std::same_as<Json, boost::json::object> ||
             std::same_as<Json, boost::json::array>
  Parameter(const Json& json) : value_(serialized(json)) {}

  template <class T>
  Parameter(const std::optional<T>& value) : Parameter(value ? Parameter(*value) : Parameter(nullptr)) {
    is_bytea_ = std::same_as<T, Bytes>;
  }

  // An array, as in "where id = any($1)".
  template <class T>
  Parameter(const std::vector<T>& values) : value_("{") {
    for (const T& value : values) append_element(Parameter(value));
    *value_ += '}';
  }

  // Null for NULL.
  const char* text() const { return value_ ? value_->c_str() : nullptr; }
  size_t size() const { return value_ ? value_->size() : 0; }
  // It then travels as it is, and not as text.
  bool is_bytea() const { return is_bytea_; }

 private:
  static std::string serialized(const boost::json::value& json);
  void append_element(const Parameter& element);

  std::optional<std::string> value_;
  bool is_bytea_ = false;
};

using Parameters = std::span<const Parameter>;

}  // namespace eleventh
