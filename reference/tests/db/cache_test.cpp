// The statement cache never changes a result.

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include "eleventh/threads/task_group.h"
#include "reference/tests/db/database.h"
#include "reference/tests/db/proxies.h"

namespace eleventh {
namespace {

constexpr int kRunsToBeCached = 20;

struct Statement {
  const char* sql;
  size_t parameters;
};

constexpr std::array kStatements{
    Statement{"insert into things (value) values ($1) returning value", 1},
    Statement{"update things set value = $1 where id = 1 returning *", 1},
    Statement{"delete from things where value = $1 and id > 1", 1},
    Statement{"select count(*) from things where value >= $1", 1},
    Statement{"select * from things order by id limit 2", 0},
    Statement{"select coalesce($1, value) from things order by id limit 1", 1},
    Statement{"select * from shown where value = $1 limit 1", 1},
    Statement{"select echo($1)", 1},
    Statement{"select $1::label", 1},
    Statement{"select coalesce($1, value) from fallback", 1},
    Statement{"select 'now'::timestamptz = now()", 0},
    Statement{"select '2027-01-02 12:00'::timestamptz::text", 0},
};
constexpr std::array kValues{"1", "1234567.89", "3000000000", "2027-01-02 12:00+09", "2027-01-02", "text"};
constexpr std::array kTypes{"int", "bigint", "real", "numeric", "timestamp", "timestamptz", "text"};
// "{}" stands for a type.
constexpr std::array kMigrations{
    "drop view shown; alter table things alter value type {} using null; create view shown as table things",
    "drop view shown; drop table things; create table things (id serial, value {}); "
    "insert into things default values; create view shown as table things",
    "alter table things add if not exists more {}",
    "alter table things drop if exists more cascade; create or replace view shown as table things",
    "drop view shown; create view shown as select null::{} as value",
    "drop function echo; create function echo({}) returns text return $1::text",
    "create or replace function echo({}) returns text return 'overload ' || $1::text",
    "drop domain label; create domain label as {}",
    "drop table if exists front.fallback; create table front.fallback as select null::{} as value",
    "analyze things",
};
constexpr std::array kTransactionSettings{"", "", "set local timezone = 'Asia/Tokyo'",
                                          "set local search_path = public, front"};

constexpr const char* kSchema = R"(
  set client_min_messages = warning;
  drop schema if exists front, public cascade; create schema front; create schema public;
  create table public.fallback as select null::int as value;
  create table front.things (id serial, value int); insert into front.things default values;
  create table public.things (id serial, value text); insert into public.things default values;
  create view front.shown as table front.things;
  create function front.echo(int) returns text return $1::text;
  create domain front.label as int)";

// A migration, or a few statements that are repeated, alone or in a transaction.
struct Step {
  std::string migration;
  std::vector<std::pair<size_t, std::string>> statements;
  std::optional<std::string> transaction;
  bool begins_after_waiting = false;
};

void showValue(const Step& step, std::ostream& out) {  // NOLINT(readability-identifier-naming)
  out << "\n"
      << step.migration << (step.begins_after_waiting ? "wait; " : "")
      << (step.transaction ? "begin; " + *step.transaction + "; " : "");
  for (const auto& [index, value] : step.statements) out << kStatements[index].sql << " <" << value << ">; ";
}

template <size_t kSize>
rc::Gen<std::string> one_of(const std::array<const char*, kSize>& texts) {
  return rc::gen::elementOf(std::vector<std::string>(texts.begin(), texts.end()));
}

// A case keeps to a few statements, so that each meets the migrations after it has been cached.
rc::Gen<Step> steps_on(const std::vector<size_t>& chosen) {
  const auto migration = rc::gen::apply(
      [](std::string text, const std::string& type) {
        if (const size_t at = text.find("{}"); at != std::string::npos) text.replace(at, 2, type);
        return Step{.migration = text};
      },
      one_of(kMigrations), one_of(kTypes));
  const auto statements = rc::gen::apply(
      [](auto list, bool in_transaction, const std::string& setting, bool waits) {
        return Step{"", std::move(list), in_transaction ? std::optional(setting) : std::nullopt, waits};
      },
      rc::gen::container<std::vector<std::pair<size_t, std::string>>>(
          2, rc::gen::pair(rc::gen::elementOf(chosen), one_of(kValues))),
      rc::gen::arbitrary<bool>(), one_of(kTransactionSettings), rc::gen::arbitrary<bool>());
  return rc::gen::oneOf(migration, statements);
}

std::string outcome_of(const std::function<Result()>& run) {
  try {
    const Result result = run();
    std::string text = std::to_string(result.affected());
    for (const Row& row : result) {
      for (size_t i = 0; i < row.size(); ++i)
        text += "|" + row.get<std::optional<std::string>>(i).value_or("NULL");
    }
    return text;
  } catch (const DatabaseError& error) {
    return "error " + error.sqlstate();
  }
}

class Cache : public Database {
 protected:
  std::vector<std::string> play(const std::vector<Step>& steps, const std::string& url, size_t cache_size) {
    observer_.script(kSchema);
    Pool pool({.url = url,
               .size = 1,
               .prepared_statements = cache_size,
               .application_name = "subject",
               .shutdown = &shutdown_,
               .connection_init_sql = "set search_path = front, public; set timezone = 'UTC'"});
    std::vector<std::string> outcomes;
    for (const Step& step : steps) {
      if (!step.migration.empty()) migrate(step.migration);
      for (int round = 0; round < kRunsToBeCached && !step.statements.empty(); ++round) {
        std::optional<Transaction> transaction;
        // After a wait BEGIN travels with the first statement, which in the first round meets the migration.
        const bool waits = step.begins_after_waiting && round % 10 == 0;
        if (step.transaction) transaction.emplace(waits ? begin_after_waiting(pool) : pool.begin());
        if (step.transaction && !step.transaction->empty()) pool.query(*step.transaction);
        for (const auto& [index, value] : step.statements) {
          const Statement& statement = kStatements[index];
          const std::vector<Parameter> values(statement.parameters, value);
          outcomes.push_back(outcome_of([&] { return pool.query_with(statement.sql, values); }));
        }
        if (transaction && !outcomes.back().starts_with("error")) transaction->commit();
      }
    }
    cached_runs_ += metric("eleventh_pool_cached_statements_total");
    return outcomes;
  }

  // One that an earlier migration has made impossible is skipped.
  void migrate(const std::string& migration) {
    outcome_of([&] {
      observer_.script("set search_path = front, public; " + migration);
      return observer_.query("select");
    });
  }

  void expect_no_difference(const std::string& url, int cases) {
    rc::detail::TestParams params;
    params.seed = 11;
    params.maxSuccess = cases;
    rc::detail::TestListenerAdapter quiet;
    const auto property = [&] {
      const auto index = rc::gen::resize(100, rc::gen::inRange<size_t>(0, kStatements.size()));
      const auto chosen = *rc::gen::container<std::vector<size_t>>(2, index);
      const auto steps = *rc::gen::resize(16, rc::gen::container<std::vector<Step>>(steps_on(chosen)));
      const std::vector<std::string> expected = play(steps, postgres().url(), 0);
      const std::vector<std::string> observed = play(steps, url, 256);
      for (size_t i = 0; i < expected.size(); ++i) RC_ASSERT(observed[i] == expected[i]);
    };
    const rc::detail::TestResult result =
        rc::detail::checkTestable(property, rc::detail::TestMetadata(), params, quiet);
    std::ostringstream message;
    rc::detail::printResultMessage(result, message);
    EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
  }

  void warm_up(const std::function<void()>& run) {
    for (int i = 0; i < kRunsToBeCached; ++i) run();
    EXPECT_GT(metric("eleventh_pool_cached_statements_total"), 0);
  }

  double cached_runs_ = 0;
};

TEST_F(Cache, GeneratedStatementsAndMigrationsGiveTheSameResultsWithoutIt) {
  expect_no_difference(postgres().url(), 60);
  EXPECT_GT(cached_runs_, 500);
}

TEST_F(Cache, AndTheSameThroughPgBouncer) {
  const PgBouncer pooler(postgres(), 3);
  expect_no_difference(postgres().url_via(pooler.port()), 15);
}

TEST_F(Cache, AParameterTakesItsColumnsNewType) {
  struct Change {
    const char* from;
    const char* to;
    const char* value;
    const char* stored;
  };
  for (const bool in_transaction : {false, true}) {
    for (const Change& change :
         {Change{"timestamp", "timestamptz", "2027-01-02 12:00+09", "2027-01-02 03:00:00+00"},
          Change{"real", "numeric", "1234567.89", "1234567.89"},
          Change{"int", "bigint", "3000000000", "3000000000"}}) {
      observer_.script(std::string("drop table notes; create table notes (value ") + change.from + ")");
      PoolOptions in_utc = options(1);
      in_utc.connection_init_sql = "set timezone = 'UTC'";
      Pool pool(in_utc);
      const auto insert = [&](const char* value) {
        std::optional<Transaction> transaction;
        if (in_transaction) transaction.emplace(pool.begin());
        pool.query("insert into notes values ($1)", value);
        if (transaction) transaction->commit();
      };
      warm_up([&] { insert(nullptr); });
      observer_.script(std::string("alter table notes alter value type ") + change.to);
      insert(change.value);
      EXPECT_EQ(pool.query("select value from notes where value is not null").one().get<std::string>(0),
                change.stored);
    }
  }
}

TEST_F(Cache, AReadThatAMigrationGivesASideEffectIsResetLikeAnyOther) {
  Pool pool(options(1));
  observer_.script("create view shown as select 1 as id from notes");
  warm_up([&] { pool.query("select count(*) from shown"); });
  observer_.script(
      "insert into notes values (1); "
      "create or replace view shown as select 1 as id from notes where pg_try_advisory_lock(7)");
  for (int i = 0; i < 2 * kRunsToBeCached; ++i) {
    pool.query("select count(*) from shown");
    ASSERT_EQ(observe("select count(*) from pg_locks where locktype = 'advisory'"), 0);
  }
}

TEST_F(Cache, AProcedureThatCommitsAndThenFailsRunsOnce) {
  observer_.script(R"(create or replace procedure add_note(id int) language plpgsql as $$ begin
    insert into notes select coalesce(max(notes.id), 0) + 1 from notes; commit;
    if id < 0 then raise feature_not_supported; end if; end $$)");
  Pool pool(options(1));
  for (int i = 0; i < kRunsToBeCached; ++i) pool.query("call add_note($1)", 1);
  EXPECT_THROW(pool.query("call add_note($1)", -1), DatabaseError);
  EXPECT_EQ(notes(), kRunsToBeCached + 1);
}

TEST_F(Cache, StaysWithinItsSizeAndSurvivesADeallocate) {
  PoolOptions small = options(1);
  small.prepared_statements = 4;
  Pool pool(small);
  for (int i = 0; i < 10; ++i) {
    warm_up([&] { EXPECT_EQ(pool.query("select " + std::to_string(i)).one().get<int>(0), i); });
    EXPECT_LE(pool.query("select count(*) from pg_prepared_statements where name not like '%guard'")
                  .one()
                  .get<int>(0),
              4);
  }
  pool.query("deallocate all");
  EXPECT_EQ(pool.query("select 9").one().get<int>(0), 9);
}

TEST_F(Cache, BehindPgBouncerNoUserRunsAnothersStatement) {
  const PgBouncer pooler(postgres(), 3);
  observer_.query("insert into notes select generate_series(1, 100)");
  Pool pool({.url = postgres().url_via(pooler.port()), .shutdown = &shutdown_});
  TaskGroup users;
  for (int user = 0; user < 20; ++user) {
    users.spawn([&, user] {
      for (int id = 1; id <= 100; ++id) {
        if ((user + id) % 2 == 0) pool.query("delete from notes where id = -$1::int", id);
        EXPECT_EQ(pool.query("select id from notes where id = $1", id).one().get<int>(0), id);
      }
    });
  }
  users.join();
  EXPECT_EQ(notes(), 100);
}

}  // namespace
}  // namespace eleventh
