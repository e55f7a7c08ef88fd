// Values that both a client's input and the database have, beyond numbers and text. Nothing here parks.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace eleventh {

struct Uuid {
  // Version 4, from the system's secure source, so it will do as a session's token.
  static Uuid random();
  auto operator<=>(const Uuid&) const = default;

  std::array<uint8_t, 16> bytes{};
};

using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;
using Date = std::chrono::year_month_day;

// A JSON document that is text already, and is passed on without being parsed.
struct JsonText {
  std::string text;
  bool operator==(const JsonText&) const = default;
};

// A time is written as in RFC 3339, in UTC.
std::string to_string(const Uuid& uuid);
std::string to_string(Timestamp time);
std::string to_string(Date date);

// Nothing if the text is malformed. A year has four digits, and a time must state its offset from UTC.
std::optional<Uuid> parse_uuid(std::string_view text);
std::optional<Timestamp> parse_timestamp(std::string_view text);
std::optional<Date> parse_date(std::string_view text);

namespace detail {

template <class T>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <class T>
inline constexpr bool kIsVector = false;
template <class T>
inline constexpr bool kIsVector<std::vector<T>> = true;

}  // namespace detail
}  // namespace eleventh
