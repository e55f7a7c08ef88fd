#include "jobs/batch_table.h"

#include <algorithm>
#include <array>

#include "eleventh/threads/this_thread.h"

namespace eleventh::detail {
namespace {

constexpr std::array<std::string_view, 1> kBatchMigrations{R"sql(
  create table eleventh_batches (
    name text primary key,
    settled_until timestamptz not null,
    run bigint,
    stale_at timestamptz
  );

  create function eleventh_change_batches(
    kinds text[], names text[], tokens bigint[], slots bigint[], ended bigint[], stale_after float8)
  returns setof bigint
  language plpgsql
  set enable_seqscan = off set jit = off
  as $$
  declare
    change record;
    fresh_until timestamptz := now() + stale_after * interval '1 second';
  begin
    for change in select * from unnest(kinds, names, tokens, slots, ended) as c(kind, name, run, slot, ended) loop
      if change.kind = 'claim' then
        insert into eleventh_batches as b
          values (change.name, timestamptz 'epoch' + change.slot * interval '1 microsecond', change.run, fresh_until)
          on conflict (name) do update
          set settled_until = excluded.settled_until, run = change.run, stale_at = fresh_until
          where b.run in (change.run, change.ended)
            or (b.settled_until < excluded.settled_until and (b.run is null or b.stale_at < now()));
      elsif change.kind = 'alive' then
        update eleventh_batches set stale_at = fresh_until where name = change.name and run = change.run;
      else
        update eleventh_batches set settled_until = greatest(settled_until, now()), run = null, stale_at = null
          where name = change.name and run = change.run;
      end if;
      if found then
        return next change.run;
      end if;
    end loop;
  end $$;
)sql"};

Instant::duration steady_now() {
  return std::chrono::floor<Instant::duration>(Clock::now().time_since_epoch());
}

}  // namespace

BatchTable::BatchTable(Pool& pool, Duration stale_after)
    : pool_(pool, "scheduler", 1, stale_after), stale_after_(stale_after) {
  migrate(pool, "scheduler", kBatchMigrations);
}

bool BatchTable::claim(const Run& run, Instant slot, int64_t ended) {
  const auto trip = apply({{"claim", run.batch, run.token, slot.time_since_epoch().count(), ended}});
  return std::ranges::binary_search(trip->applied, run.token);
}

std::vector<int64_t> BatchTable::heartbeat(const std::vector<Run>& runs) {
  std::vector<Change> changes;
  changes.reserve(runs.size());
  for (const Run& run : runs) changes.push_back({"alive", run.batch, run.token});
  return apply(changes)->applied;
}

void BatchTable::finish(const Run& run, bool claim_follows) {
  constexpr Duration kLinger = std::chrono::milliseconds(2);
  apply({{"finish", run.batch, run.token}}, claim_follows ? kLinger : Duration::zero());
}

// The first who will wait no longer leads the trip, and sends for all who have boarded by its turn.
std::shared_ptr<const BatchTable::RoundTrip> BatchTable::apply(const std::vector<Change>& changes,
                                                               Duration linger) {
  const CancelShield shield;
  std::unique_lock boarding(boarding_);
  const std::shared_ptr<RoundTrip> trip = next_trip_;
  trip->changes.insert(trip->changes.end(), changes.begin(), changes.end());
  boarding.unlock();

  if (linger > Duration::zero()) trip->ended.wait_for(linger);
  if (!trip->has_leader.exchange(true)) lead(*trip);
  trip->ended.wait();
  if (trip->error) std::rethrow_exception(trip->error);
  return trip;
}

void BatchTable::lead(RoundTrip& trip) {
  const std::lock_guard turn(sending_);
  std::unique_lock boarding(boarding_);
  next_trip_ = std::make_shared<RoundTrip>();
  boarding.unlock();
  try {
    send(trip);
  } catch (...) {
    trip.error = std::current_exception();
  }
  trip.ended.set();
}

void BatchTable::send(RoundTrip& trip) {
  std::vector<Change>& changes = trip.changes;
  std::ranges::sort(changes, {}, &Change::batch);  // All processes lock rows in one order.
  for (const Row& row :
       pool_->query("select eleventh_change_batches($1, $2, $3, $4, $5, $6)", column(changes, &Change::kind),
                    column(changes, &Change::batch), column(changes, &Change::token),
                    column(changes, &Change::slot_microseconds), column(changes, &Change::ended),
                    to_seconds(stale_after_))) {
    trip.applied.push_back(row.get<int64_t>(0));
  }
  std::ranges::sort(trip.applied);
}

void BatchTable::read_clock() {
  const Result reading = pool_->query("select (extract(epoch from clock_timestamp()) * 1000000)::bigint");
  clock_offset_ = Instant::duration(reading.one().get<int64_t>(0)) - steady_now();
}

Instant BatchTable::now() const { return Instant(steady_now() + clock_offset_.load()); }

}  // namespace eleventh::detail
