#include "jobs/message_table.h"

#include <algorithm>
#include <array>

namespace eleventh::detail {
namespace {

// The exchange is a function for the sake of its planner settings: a plan made while the queue was empty
// would read the whole table for each claim once a backlog had arrived.
constexpr std::array<std::string_view, 1> kMessageMigrations{R"sql(
  create table eleventh_messages (
    id bigint generated always as identity primary key,
    type text not null,
    payload text not null,
    due_at timestamptz default clock_timestamp(),
    attempts int not null default 0,
    claim bigint,
    error text
  ) with (autovacuum_vacuum_scale_factor = 0.01);
  create index eleventh_messages_due on eleventh_messages (type, due_at, id);

  create function eleventh_exchange_messages(
    kinds text[], ids bigint[], tokens bigint[], due_in float8[], errors bytea[],
    types text[], counts bigint[], after_due bigint[], after_id bigint[], token bigint, stale_after float8)
  returns table (demand int, due bigint, message_id bigint, message_payload text, attempt int)
  language plpgsql
  set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off
  set plan_cache_mode = force_generic_plan
  as $$
  declare
    report record;
    reason text;
    start_at timestamptz;
    due_time timestamptz;
  begin
    for report in select * from unnest(kinds, ids, tokens, due_in, errors) as r(kind, id, claim, wait, error) loop
      if report.kind = 'done' then
        delete from eleventh_messages where id = report.id and claim = report.claim;
        continue;
      end if;
      begin
        reason := convert_from(report.error, 'UTF8');
      exception when data_exception then
        reason := encode(report.error, 'escape');
      end;
      update eleventh_messages
        set due_at = now() + report.wait * interval '1 second',
            claim = case when report.kind = 'alive' then claim end,
            attempts = attempts - (report.kind = 'not_run')::int,
            error = coalesce(left(reason, 2000), error)
        where id = report.id and claim = report.claim;
    end loop;

    for i in 1 .. cardinality(types) loop
      demand := i - 1;
      start_at := timestamptz 'epoch' + after_due[i] * interval '1 microsecond';
      for message_id, due_time in
        select id, due_at from eleventh_messages
        where type = types[i] and due_at between start_at and now() and (due_at, id) > (start_at, after_id[i])
        order by due_at, id limit counts[i] for update skip locked
      loop
        due := extract(epoch from due_time) * 1000000;
        update eleventh_messages
          set due_at = now() + stale_after * interval '1 second', claim = token, attempts = attempts + 1
          where id = message_id returning payload, attempts into message_payload, attempt;
        return next;
      end loop;
    end loop;
  end $$;
)sql"};

// The outer statement's snapshot still shows each message's previous claim.
constexpr std::string_view kExchange =
    "select *, case when attempt > 1 then (select claim from eleventh_messages where id = message_id) end "
    "from eleventh_exchange_messages($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";

constexpr std::array kKindNames{"done", "alive", "failed", "not_run"};
constexpr size_t kLongestError = 64UL << 10;

std::optional<double> seconds_until_due(const Report& report) {
  return report.due_in ? std::optional(to_seconds(*report.due_in)) : std::nullopt;
}

// As bytes: an exception's message need not be valid text, and must not fail the whole exchange.
std::optional<Bytes> error_bytes(const Report& report) {
  return report.error ? std::optional(Bytes{report.error->substr(0, kLongestError)}) : std::nullopt;
}

LastAttempt last_attempt(int64_t id, std::optional<int64_t> token, const std::vector<Report>& reports) {
  const auto records_it = [&](const Report& report) {
    return report.id == id && report.token == token && report.kind != Report::Kind::alive;
  };
  if (!token || std::ranges::any_of(reports, records_it)) return LastAttempt::recorded;
  return *token < 0 ? LastAttempt::died_alone : LastAttempt::died_in_company;
}

}  // namespace

void migrate_message_table(Pool& pool) { migrate(pool, "queue", kMessageMigrations); }

std::vector<Claim> MessageTable::exchange(const std::vector<Report>& reports,
                                          const std::vector<Demand>& demands, bool runs_one_at_a_time) {
  if (!types_in_doubt_.empty()) {
    pool_->query(
        "update eleventh_messages set due_at = now(), claim = null, attempts = attempts - 1 "
        "where type = any($1) and due_at > now() and claim = $2",
        types_in_doubt_, token_);
    types_in_doubt_.clear();
  }
  token_ = runs_one_at_a_time ? -new_claim_token() : new_claim_token();
  for (const Demand& demand : demands) types_in_doubt_.push_back(demand.type);
  const Result rows = pool_->query(
      kExchange,
      column(reports, [](const Report& report) { return kKindNames.at(static_cast<size_t>(report.kind)); }),
      column(reports, &Report::id), column(reports, &Report::token), column(reports, seconds_until_due),
      column(reports, error_bytes), column(demands, &Demand::type), column(demands, &Demand::count),
      column(demands, [](const Demand& demand) { return demand.after.due_microseconds; }),
      column(demands, [](const Demand& demand) { return demand.after.id; }), token_,
      to_seconds(stale_after_));
  types_in_doubt_.clear();

  std::vector<Claim> claims;
  claims.reserve(rows.size());
  for (const Row& row : rows) {
    auto [demand, due, id, payload, attempt, previous_token] =
        row.as<size_t, int64_t, int64_t, std::string, size_t, std::optional<int64_t>>();
    claims.push_back({demand,
                      {due, id},
                      {id, demands.at(demand).type, std::move(payload), attempt},
                      last_attempt(id, previous_token, reports)});
  }
  return claims;
}

bool MessageTable::mark_alone(int64_t id, int64_t token) {
  return pool_
             ->query(
                 "update eleventh_messages set claim = -abs(claim) where id = $1 and abs(claim) = "
                 "abs($2::bigint)",
                 id, token)
             .affected() > 0;
}

}  // namespace eleventh::detail
