// The keys, and what their values may be.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <numeric>
#include <utility>

#include "db/login.h"
#include "eleventh/service/settings.h"
#include "http/text.h"

namespace eleventh {
namespace {

using detail::equal_ignoring_case;

constexpr std::string_view kSeparators = "._-";

// A key that ends in "." takes a name of the user's after it.
struct Key {
  std::string_view name;
  std::string_view form;
  std::function<void(std::string_view value, std::string& suffix)> assign;  // May respell `suffix`.
};

size_t parse_count(std::string_view text, size_t least, size_t most) {
  size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < least || count > most) {
    throw std::invalid_argument(fmt::format("expected a whole number from {} to {}", least, most));
  }
  return count;
}

size_t parse_size(std::string_view text, size_t least) {
  constexpr size_t kMost = 4UL << 30;
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view unit = text.substr(std::min(text.find_first_not_of(' ', digits), text.size()));
  const size_t factor = unit.empty()                       ? 1
                        : equal_ignoring_case(unit, "KiB") ? 1UL << 10
                        : equal_ignoring_case(unit, "MiB") ? 1UL << 20
                        : equal_ignoring_case(unit, "GiB") ? 1UL << 30
                                                           : 0;
  size_t count = 0;
  const bool parsed = std::from_chars(text.data(), text.data() + text.size(), count).ec == std::errc();
  if (!parsed || factor == 0 || count > kMost / factor || count * factor < least) {
    throw std::invalid_argument(
        fmt::format("expected from {} bytes to 4GiB, such as 65536, 256KiB or 10MiB", least));
  }
  return count * factor;
}

bool parse_flag(std::string_view text) {
  if (!equal_ignoring_case(text, "true") && !equal_ignoring_case(text, "false"))
    throw std::invalid_argument("expected true or false");
  return equal_ignoring_case(text, "true");
}

std::string checked_url(std::string_view text) {
  std::string url(text);
  detail::check_database_url(url);
  return url;
}

std::string checked_zone(std::string_view text) {
  std::string zone(text);
  try {
    Schedule::cron("@daily").next_after({}, zone);
  } catch (const std::invalid_argument&) {
    throw std::invalid_argument("expected a time zone such as Europe/Paris");
  }
  return zone;
}

std::string bare_letters(std::string_view name) {
  std::string letters;
  for (const char letter : name) {
    if (!kSeparators.contains(letter)) letters += detail::to_lower(letter);
  }
  return letters;
}

// How `names` spells `name`, which the environment can give only in lower case and with underscores.
template <class Map>
std::string spelling_in(const Map& names, std::string_view name) {
  const auto known =
      std::ranges::find(names, bare_letters(name), [](auto& entry) { return bare_letters(entry.first); });
  return known != names.end() ? known->first : std::string(name);
}

std::vector<Key> keys_of(Settings& s) {
  constexpr size_t kMany = 1'000'000;
  const auto text = [](std::string_view name, std::string& field) {
    return Key{name, "TEXT", [&field](auto value, auto&) { field = value; }};
  };
  const auto time = [](std::string_view name, Duration& field) {
    return Key{name, "TIME", [&field](auto value, auto&) { field = parse_duration(value); }};
  };
  const auto size = [](std::string_view name, size_t& field, size_t least) {
    return Key{name, "SIZE", [&field, least](auto value, auto&) { field = parse_size(value, least); }};
  };
  const auto count = []<class T>(std::string_view name, T& field, size_t least, size_t most) {
    return Key{name, "N", [&field, least, most](auto value, auto&) {
                 field = static_cast<T>(parse_count(value, least, most));
               }};
  };
  return {
      count("threads.carriers", s.threads.carriers, 0, 1024),
      size("threads.stack_size", s.threads.stack_size, 64UL << 10),
      count("threads.offload_threads", s.threads.offload_threads, 1, 10'000),
      time("threads.pinning_threshold", s.threads.pinning_threshold),
      {"threads.virtual.enabled", "true|false",
       [&s](auto value, auto&) { s.server.platform_threads = parse_flag(value) ? 0 : s.platform_pool_size; }},
      {"threads.platform.size", "N",
       [&s](auto value, auto&) {
         s.platform_pool_size = parse_count(value, 1, 10'000);
         if (s.server.platform_threads != 0) s.server.platform_threads = s.platform_pool_size;
       }},
      text("server.host", s.server.host),
      count("server.port", s.server.port, 0, UINT16_MAX),
      size("server.max_body", s.server.max_body, 0),
      size("server.body_memory", s.server.body_memory, 1UL << 20),
      size("server.max_head", s.server.max_head, 256),
      {"server.access_log", "true|false",
       [&s](auto value, auto&) { s.server.access_log = parse_flag(value); }},
      time("server.idle_timeout", s.server.idle_timeout),
      time("server.read_timeout", s.server.read_timeout),
      time("server.write_timeout", s.server.write_timeout),
      time("server.grace", s.server.grace),
      time("server.drain", s.server.drain),
      time("sse.lifetime", s.server.events.lifetime),
      count("sse.max_events", s.server.events.max_events, 0, UINT32_MAX),
      time("sse.retry", s.server.events.retry),
      time("sse.keep_alive", s.server.events.keep_alive),
      {"db.url", "TEXT", [&s](auto value, auto&) { s.db.url = checked_url(value); }},
      {"db.listen_url", "TEXT", [&s](auto value, auto&) { s.db.listen_url = checked_url(value); }},
      count("db.maximum_pool_size", s.db.size, 1, 10'000),
      time("db.acquire_timeout", s.db.acquire_timeout),
      time("db.statement_timeout", s.db.statement_timeout),
      count("db.prepared_statements", s.db.prepared_statements, 0, kMany),
      count("db.convoy_size", s.db.convoy_size, 1, 1000),
      text("db.application_name", s.db.application_name),
      text("db.connection_init_sql", s.db.connection_init_sql),
      time("db.max_lifetime", s.db.max_lifetime),
      {"mq.thread_count.", "N",
       [&s](auto value, auto& type) {
         type = spelling_in(s.mq.thread_count, type);
         s.mq.thread_count[type] = parse_count(value, 0, kMany);
       }},
      count("mq.retries", s.mq.retries, 0, kMany),
      time("mq.retry_delay", s.mq.retry_delay),
      time("mq.max_retry_delay", s.mq.max_retry_delay),
      time("mq.stale_after", s.mq.stale_after),
      time("mq.poll_interval", s.mq.poll_interval),
      time("mq.drain_timeout", s.mq.drain_timeout),
      count("scheduler.execute_threads", s.scheduler.execute_threads, 0, kMany),
      {"scheduler.time_zone", "TEXT",
       [&s](auto value, auto&) { s.scheduler.time_zone = checked_zone(value); }},
      time("scheduler.heartbeat_interval", s.scheduler.heartbeat_interval),
      time("scheduler.stale_after", s.scheduler.stale_after),
      time("scheduler.drain_timeout", s.scheduler.drain_timeout),
      {"app.", "TEXT",
       [&s](auto value, auto& name) {
         name = spelling_in(s.app, name);
         s.app[name] = value;
       }},
  };
}

// If `written` spells `name`, returns what follows it.
std::optional<std::string> match(std::string_view written, std::string_view name) {
  const auto skip_separators = [&] {
    written.remove_prefix(std::min(written.find_first_not_of(kSeparators), written.size()));
  };
  for (const char letter : name) {
    if (kSeparators.contains(letter)) continue;
    skip_separators();
    if (written.empty() || detail::to_lower(written.front()) != letter) return std::nullopt;
    written.remove_prefix(1);
  }
  if (!name.ends_with('.')) return written.empty() ? std::optional<std::string>("") : std::nullopt;
  if (written.size() < 2 || !kSeparators.contains(written.front())) return std::nullopt;
  return std::string(written.substr(1));
}

size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left.substr(0, 100)) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replace = diagonal + (detail::to_lower(letter) == right[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replace, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string display_name(const Key& key) {
  return std::string(key.name) + (key.name.ends_with('.') ? "<name>" : "");
}

}  // namespace

std::string Settings::set(std::string_view key, std::string_view value, std::string_view origin) {
  const std::vector<Key> keys = keys_of(*this);
  for (const Key& known : keys) {
    std::optional<std::string> suffix = match(key, known.name);
    if (!suffix) continue;
    try {
      known.assign(value, *suffix);
    } catch (const std::invalid_argument& error) {
      throw SettingsError(
          fmt::format("{}: bad value for {}{}: {}", origin, known.name, *suffix, error.what()));
    }
    return std::string(known.name) + *suffix;
  }
  const std::string last_word = bare_letters(key.substr(key.rfind('.') + 1));
  const Key& nearest = *std::ranges::min_element(keys, {}, [&](const Key& known) {
    return std::pair(!bare_letters(known.name).ends_with(last_word), edit_distance(key, known.name));
  });
  throw SettingsError(
      fmt::format("{}: unknown key {:?}; the nearest is {}", origin, key, display_name(nearest)));
}

const std::string& Settings::required(std::string_view name) const {
  const auto found = app.find(spelling_in(app, name));
  if (found == app.end()) throw SettingsError(fmt::format("app.{} is not set", name));
  return found->second;
}

std::string Settings::help() {
  Settings unused;
  std::string text = "  --config FILE\n";
  for (const Key& key : keys_of(unused)) text += fmt::format("  --{} {}\n", display_name(key), key.form);
  return text;
}

}  // namespace eleventh
