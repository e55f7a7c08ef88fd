#include "jobs/batch_table.h"

#include <array>

namespace eleventh::detail {
namespace {

constexpr std::array<std::string_view, 1> kMigrations{R"sql(
  create table eleventh_batches (
    name text primary key,
    settled_until timestamptz not null,
    run bigint,
    stale_at timestamptz
  );
)sql"};

Instant::duration steady_now() {
  return std::chrono::floor<Instant::duration>(Clock::now().time_since_epoch());
}

}  // namespace

BatchTable::BatchTable(Pool& pool, Duration stale_after)
    : pool_(pool, "scheduler", 1, stale_after), stale_after_(stale_after) {
  migrate(pool, "scheduler", kMigrations);
}

bool BatchTable::claim(const std::string& batch, Instant slot, int64_t token, int64_t ended) {
  const Result claimed = pool_->query(
      "insert into eleventh_batches as old values "
      "($1, timestamptz 'epoch' + $2 * interval '1 microsecond', $3, now() + $4 * interval '1 second') "
      "on conflict (name) do update "
      "set settled_until = excluded.settled_until, run = excluded.run, stale_at = excluded.stale_at "
      "where old.run in ($3, $5) "
      "or (old.settled_until < excluded.settled_until and (old.run is null or old.stale_at < now()))",
      batch, slot.time_since_epoch().count(), token, to_seconds(stale_after_), ended);
  return claimed.affected() > 0;
}

std::vector<int64_t> BatchTable::heartbeat(const std::vector<int64_t>& tokens) {
  std::vector<int64_t> held;
  for (const Row& row : pool_->query(
           "update eleventh_batches set stale_at = now() + $2 * interval '1 second' where run = any($1) "
           "returning run",
           tokens, to_seconds(stale_after_))) {
    held.push_back(row.get<int64_t>(0));
  }
  return held;
}

void BatchTable::finish(int64_t token) {
  pool_->query(
      "update eleventh_batches set settled_until = greatest(settled_until, now()), run = null, stale_at = "
      "null "
      "where run = $1",
      token);
}

void BatchTable::read_clock() {
  const Result reading = pool_->query("select (extract(epoch from clock_timestamp()) * 1000000)::bigint");
  clock_offset_ = Instant::duration(reading.one().get<int64_t>(0)) - steady_now();
}

Instant BatchTable::now() const { return Instant(steady_now() + clock_offset_.load()); }

}  // namespace eleventh::detail
