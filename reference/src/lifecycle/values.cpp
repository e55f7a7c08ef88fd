#include "eleventh/lifecycle/values.h"

#include <cctz/time_zone.h>

#include <algorithm>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/string_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

namespace eleventh {
namespace {

constexpr size_t kDateSize = sizeof "2000-01-01" - 1;

Uuid from_boost(const boost::uuids::uuid& source) {
  Uuid uuid;
  std::copy(source.begin(), source.end(), uuid.bytes.begin());
  return uuid;
}

// cctz would take a year of any length, which can overflow, and words such as "infinite-future".
bool starts_with_date(std::string_view text) {
  return text.size() >= kDateSize && text[0] >= '0' && text[0] <= '9' && text[4] == '-' && text[7] == '-' &&
         !text.contains('\0');
}

std::optional<Timestamp> parse_time(const std::string& format, const std::string& text) {
  Timestamp time;
  if (!starts_with_date(text) || !cctz::parse(format, text, cctz::utc_time_zone(), &time))
    return std::nullopt;
  return time;
}

}  // namespace

Uuid Uuid::random() { return from_boost(boost::uuids::random_generator()()); }

std::string to_string(const Uuid& uuid) {
  boost::uuids::uuid converted{};
  std::ranges::copy(uuid.bytes, converted.begin());
  return boost::uuids::to_string(converted);
}

std::string to_string(Timestamp time) {
  return cctz::format("%E4Y-%m-%dT%H:%M:%E*SZ", time, cctz::utc_time_zone());
}

std::string to_string(Date date) {
  if (!date.ok()) throw std::invalid_argument("there is no such date");
  return to_string(Timestamp(std::chrono::sys_days(date))).substr(0, kDateSize);
}

std::optional<Uuid> parse_uuid(std::string_view text) {
  try {
    return from_boost(boost::uuids::string_generator()(text.begin(), text.end()));
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  std::string with_t(text);
  if (with_t.size() > kDateSize && (with_t[kDateSize] == ' ' || with_t[kDateSize] == 't'))
    with_t[kDateSize] = 'T';
  if (with_t.ends_with('z')) with_t.back() = 'Z';
  return parse_time("%Y-%m-%dT%H:%M:%E*S%E*z", with_t);
}

std::optional<Date> parse_date(std::string_view text) {
  const std::optional<Timestamp> midnight = parse_time("%Y-%m-%d", std::string(text));
  if (!midnight) return std::nullopt;
  return Date(std::chrono::floor<std::chrono::days>(*midnight));
}

}  // namespace eleventh
