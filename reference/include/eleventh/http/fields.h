// Named values in a client's input. One that is missing or malformed is a 400 that names it.
//
//   const Fields form = read_form(x);
//   auto title = form.get<std::string>("title");
//   auto due = form.get<std::optional<Date>>("due");
#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "eleventh/lifecycle/status_error.h"
#include "eleventh/lifecycle/values.h"

namespace eleventh {

// A fault in the request. Unlike other errors' messages, this one's is the body of the response, unless an
// error hook sets another.
class InputError : public StatusError {
 public:
  explicit InputError(const std::string& message) : StatusError(400, message) {}
  InputError(int status, const std::string& message) : StatusError(status, message) {}
};

namespace detail {

// Throws InputError.
[[noreturn]] void refuse_field(std::string_view name, std::string_view problem);
// Throws InputError unless it is UTF-8 without a NUL, which is what a database can store.
void check_text(std::string_view name, std::string_view text);

template <class T>
T parsed_or_refused(std::string_view name, std::optional<T> value, std::string_view problem) {
  if (!value) refuse_field(name, problem);
  return *value;
}

template <class T>
T convert_field(std::string_view name, std::string_view text) {
  if constexpr (std::same_as<T, bool>) {
    const bool yes = text == "true" || text == "on" || text == "1";
    if (!yes && text != "false" && text != "off" && text != "0") refuse_field(name, "is not true or false");
    return yes;
  } else if constexpr (std::is_arithmetic_v<T>) {
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value))
      refuse_field(name, "is not a number in range");
    return value;
  } else if constexpr (std::same_as<T, Uuid>) {
    return parsed_or_refused(name, parse_uuid(text), "is not a UUID");
  } else if constexpr (std::same_as<T, Timestamp>) {
    return parsed_or_refused(name, parse_timestamp(text), "is not a time such as 2030-01-31T12:00:00Z");
  } else if constexpr (std::same_as<T, Date>) {
    return parsed_or_refused(name, parse_date(text), "is not a date such as 2030-01-31");
  } else {
    return T(text);
  }
}

}  // namespace detail

// Those of a form or a query. Nothing here parks.
class Fields {
 public:
  static constexpr size_t kMost = 1000;

  Fields() = default;
  // From "a=1&b=2".
  explicit Fields(std::string_view encoded);
  // Throws InputError past kMost.
  void add(std::string name, std::string value);

  // T is std::string, a number, bool, Uuid, Timestamp or Date, for the first value of that name; an optional
  // of one, which is empty also for a blank that is no string; or a vector, for all the values.
  template <class T>
  T get(std::string_view name) const {
    const std::vector<std::string_view> found = values(name);
    if constexpr (detail::kIsVector<T>) {
      T all;
      all.reserve(found.size());
      for (const std::string_view text : found) all.push_back(convert<typename T::value_type>(name, text));
      return all;
    } else if constexpr (detail::kIsOptional<T>) {
      using Value = typename T::value_type;
      if (found.empty() || (found.front().empty() && !std::same_as<Value, std::string>)) return std::nullopt;
      return convert<Value>(name, found.front());
    } else {
      if (found.empty()) detail::refuse_field(name, "is missing");
      return convert<T>(name, found.front());
    }
  }

 private:
  template <class T>
  static T convert(std::string_view name, std::string_view text) {
    detail::check_text(name, text);
    return detail::convert_field<T>(name, text);
  }
  std::vector<std::string_view> values(std::string_view name) const;

  std::vector<std::pair<std::string, std::string>> fields_;
};

}  // namespace eleventh
