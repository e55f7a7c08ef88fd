#include "jobs/cron.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <iterator>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace eleventh::detail {
namespace {

constexpr size_t kLongestExpression = 1000;

struct Field {
  std::string_view name;
  int lowest;
  int highest;
  std::string_view names;  // Three letters for each value, from the lowest.
};

constexpr Field kMinute{"minute", 0, 59};
constexpr Field kHour{"hour", 0, 23};
constexpr Field kDay{"day of the month", 1, 31};
constexpr Field kMonth{"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"};
constexpr Field kWeekday{"day of the week", 0, 7, "sunmontuewedthufrisat"};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kShorthands{{
    {"@hourly", "0 * * * *"},
    {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"},
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
}};

[[noreturn]] void fail(const Field& field, std::string_view item, std::string_view problem) {
  throw std::invalid_argument(fmt::format("cron: '{}' in the {} field {}", item, field.name, problem));
}

std::optional<int> whole_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

int parse_value(const Field& field, std::string_view item, std::string_view text) {
  for (size_t at = 0; at < field.names.size(); at += 3) {
    if (field.names.substr(at, 3) == text) return field.lowest + static_cast<int>(at / 3);
  }
  const std::optional<int> number = whole_number(text);
  if (!number || *number < field.lowest || *number > field.highest)
    fail(field, item, fmt::format("needs values from {} to {}", field.lowest, field.highest));
  return *number;
}

// "*", "5" or "1-5", each with an optional "/step".
Cron::Values parse_item(const Field& field, std::string_view item) {
  const size_t slash = item.find('/');
  const std::string_view range = item.substr(0, slash);
  int first = field.lowest;
  int last = field.highest;
  if (range != "*") {
    const size_t dash = range.find('-');
    first = parse_value(field, item, range.substr(0, dash));
    if (dash != std::string_view::npos) {
      last = parse_value(field, item, range.substr(dash + 1));
      if (&field == &kWeekday && last == 0 && first > 0) last = 7;  // As in "fri-sun".
    } else if (slash == std::string_view::npos) {
      last = first;
    }
    if (last < first) fail(field, item, "runs backwards");
  }
  const std::optional<int> step = slash == std::string_view::npos ? 1 : whole_number(item.substr(slash + 1));
  // "*/90" looks like every 90 minutes, and would be every 60.
  const int span = field.highest - field.lowest + 1;
  if (!step || *step < 1 || *step > span) fail(field, item, fmt::format("needs a step from 1 to {}", span));
  Cron::Values values;
  for (int value = first; value <= last; value += *step) values.set(value);
  return values;
}

Cron::Values parse_field(const Field& field, std::string_view text) {
  Cron::Values values;
  for (size_t start = 0; start <= text.size();) {
    const size_t comma = std::min(text.find(',', start), text.size());
    values |= parse_item(field, text.substr(start, comma - start));
    start = comma + 1;
  }
  return values;
}

std::vector<std::string> words_of(std::string_view expression) {
  std::string lower(expression);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  std::istringstream text(lower);
  std::vector<std::string> words(std::istream_iterator<std::string>(text), {});
  for (const auto& [shorthand, meaning] : kShorthands) {
    if (words.size() == 1 && words[0] == shorthand) return words_of(meaning);
  }
  return words;
}

}  // namespace

Cron::Cron(std::string_view expression) {
  if (expression.size() > kLongestExpression)
    throw std::invalid_argument(fmt::format("cron: an expression has at most {} bytes", kLongestExpression));
  const std::vector<std::string> words = words_of(expression);
  if (words.size() != 5) {
    throw std::invalid_argument(
        fmt::format("cron: '{}' needs five fields: minute, hour, day of the month, month and day of the week",
                    expression));
  }
  minutes_ = parse_field(kMinute, words[0]);
  hours_ = parse_field(kHour, words[1]);
  days_ = parse_field(kDay, words[2]);
  months_ = parse_field(kMonth, words[3]);
  weekdays_ = parse_field(kWeekday, words[4]);
  if (weekdays_[0]) weekdays_.set(7);
  either_day_field_ = !words[2].starts_with('*') && !words[4].starts_with('*');
  if (!either_day_field_ && !has_a_date())
    throw std::invalid_argument(fmt::format("cron: '{}' names a date that never comes", expression));
}

// Every date of a leap year falls on each weekday sooner or later.
bool Cron::has_a_date() const {
  for (cctz::civil_day day(2000, 1, 1); day.year() == 2000; ++day) {
    if (months_[day.month()] && days_[day.day()]) return true;
  }
  return false;
}

bool Cron::matches(cctz::civil_day day) const {
  if (!months_[day.month()]) return false;
  const bool by_date = days_[day.day()];
  const bool by_weekday = weekdays_[static_cast<size_t>(cctz::get_weekday(day)) + 1];  // cctz's Monday is 0.
  return either_day_field_ ? by_date || by_weekday : by_date && by_weekday;
}

cctz::civil_minute Cron::next_after(cctz::civil_minute minute) const {
  for (++minute;;) {
    if (!matches(cctz::civil_day(minute))) {
      minute = cctz::civil_day(minute) + 1;
    } else if (!hours_[minute.hour()]) {
      minute = cctz::civil_hour(minute) + 1;
    } else if (!minutes_[minute.minute()]) {
      ++minute;
    } else {
      return minute;
    }
  }
}

}  // namespace eleventh::detail
