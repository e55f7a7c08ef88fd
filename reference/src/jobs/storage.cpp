#include "jobs/storage.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <random>

#include "eleventh/threads/log.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kMigrationLock = 0x656c6576656e7468;  // "eleventh"

PoolOptions side_options(PoolOptions options, std::string_view part, size_t size, Duration stale_after,
                         Shutdown& shutdown) {
  options.size = size;
  options.acquire_timeout = Duration::zero();
  options.statement_timeout =
      std::min(forever_if_zero(options.statement_timeout), std::max<Duration>(stale_after / 4, 2s));
  // In front, as PostgreSQL cuts a long name short.
  options.application_name =
      fmt::format("{} of {}", part, options.application_name.empty() ? "eleventh" : options.application_name);
  // At a stricter level, claims would make the app's enqueues fail to serialize.
  options.connection_init_sql += "\n; set default_transaction_isolation = 'read committed'";
  options.shutdown = &shutdown;
  return options;
}

}  // namespace

void migrate(Pool& pool, std::string_view part, std::span<const std::string_view> scripts) {
  Transaction transaction = pool.begin();
  // A snapshot taken before the lock would hide what its last holder made.
  pool.script("set transaction isolation level read committed");
  pool.query("select pg_advisory_xact_lock($1)", kMigrationLock);
  // "If not exists" alone would demand the right to create tables of a role that only uses them.
  if (pool.query("select to_regclass('eleventh_schema') is null").one().get<bool>(0))
    pool.script("create table if not exists eleventh_schema (part text primary key, version int not null)");
  const auto found = pool.query("select coalesce(max(version), 0) from eleventh_schema where part = $1", part)
                         .one()
                         .get<size_t>(0);
  if (found > scripts.size()) {
    throw DatabaseError(
        fmt::format("the {}'s tables have schema version {}, and this release of eleventh knows only up to "
                    "{}; upgrade it",
                    part, found, scripts.size()));
  }
  for (size_t version = found; version < scripts.size(); ++version) {
    pool.script(scripts[version]);
    pool.query("insert into eleventh_schema values ($1, $2) on conflict (part) do update set version = $2",
               part, version + 1);
  }
  transaction.commit();
}

SidePool::SidePool(const Pool& model, std::string_view part, size_t size, Duration stale_after)
    : pool_(side_options(model.options(), part, size, stale_after, never_run_), Borrowers::the_library) {}

Duration Outage::failed() {
  if (pause_ == Duration::zero())
    log(LogLevel::warning, fmt::format("{} failed, and keeps trying: {}", work_, describe()));
  return pause_ = std::clamp<Duration>(pause_ * 2, 10ms, 500ms);
}

void Outage::succeeded() {
  if (std::exchange(pause_, {}) != Duration::zero()) log(LogLevel::info, work_ + " works again");
}

int64_t new_claim_token() {
  static std::atomic<uint64_t> next = [] {
    std::random_device source;
    return std::uniform_int_distribution<uint64_t>(1, uint64_t{1} << 62)(source);
  }();
  return static_cast<int64_t>(next++);
}

}  // namespace eleventh::detail
