#include <limits>

#include "eleventh/db/lazy.h"
#include "reference/tests/db/database.h"

namespace eleventh {
namespace {

using namespace std::string_literals;
using Statements = Database;

TEST_F(Statements, ParametersAndColumnsKeepTheirValues) {
  Pool pool(options(1));
  const std::string text = "'); drop table notes; -- \\ é";
  const Bytes bytes{"\0\xff"s};
  const Row row =
      pool.query("select $1::text as text, $2::int8, $3::float8, $4::bool, $5::int, $6::bytea", text,
                 std::numeric_limits<int64_t>::min(), 0.1, true, std::optional<int>(), bytes)
          .one();
  EXPECT_EQ((row.as<std::string, int64_t, double, bool, std::optional<int>, Bytes>()),
            std::tuple(text, std::numeric_limits<int64_t>::min(), 0.1, true, std::nullopt, bytes));
  EXPECT_EQ(row.get<std::string_view>("text"), text);
  EXPECT_EQ((pool.query("select $1::text, $2::text", 'a', int8_t{97}).one().as<char, std::string>()),
            std::tuple('a', "97"));

  const std::vector<std::optional<std::string>> items{"a,\"b\\}", std::nullopt, "NULL", ""};
  std::vector<std::optional<std::string>> returned;
  for (const Row& item : pool.query("select unnest($1::text[])", items))
    returned.push_back(item.get<std::optional<std::string>>(0));
  EXPECT_EQ(returned, items);
  EXPECT_EQ(pool.query("insert into notes values (1), (2)").affected(), 2);
}

TEST_F(Statements, WhatDoesNotFitIsNamedAndNeverTruncated) {
  Pool pool(options(1));
  const Row row = pool.query("select null::int as nothing, 300 as large, 1.5 as fraction").one();
  EXPECT_THAT([&] { row.get<int>(0); }, ThrowsMessage<DatabaseError>(HasSubstr("'nothing' is NULL")));
  EXPECT_THAT([&] { row.get<int8_t>(1); }, ThrowsMessage<DatabaseError>(HasSubstr("'large'")));
  EXPECT_THROW(row.get<int>(2), DatabaseError);
  EXPECT_THROW(row.get<int>("absent"), DatabaseError);
  EXPECT_THROW(pool.query("select from notes").one(), DatabaseError);
  EXPECT_THROW(pool.query("select $1::text", "a\0b"s), DatabaseError);
  EXPECT_THAT([&] { pool.query("select 1/0"); },
              testing::Throws<DatabaseError>(Property(&DatabaseError::sqlstate, "22012")));
  EXPECT_THROW(pool.query("copy notes from stdin"), DatabaseError);
  EXPECT_THROW(pool.query("begin"), std::logic_error);
  EXPECT_EQ(pool.query("select 1").size(), 1);
}

TEST_F(Statements, LargeValuesTravelBothWays) {
  Pool pool(options(1));
  const std::string large(30'000'000, 'x');
  on_virtual_thread(
      [&] { EXPECT_TRUE(pool.query("select $1::text", large).one().get<std::string_view>(0) == large); });
}

TEST_F(Statements, ACursorStreamsAndKeepsItsSlotToItsEnd) {
  Pool pool(options(1));
  int64_t sum = 0;
  Cursor cursor = pool.cursor("select generate_series(1, $1::int)", 100'000);
  for (const Row& row : cursor) {
    ASSERT_EQ(pool.stats().in_use, 1);
    sum += row.get<int>(0);
  }
  EXPECT_EQ(sum, 5'000'050'000);
  EXPECT_EQ(pool.stats().in_use, 0);
  for (const int rows : {1, 50'000}) {
    Cursor endless = pool.cursor("select generate_series(1, 1e15::int8)");
    for (int i = 1; i <= rows; ++i) ASSERT_EQ(endless.next()->get<int>(0), i);
  }
  const auto read_past_a_failure = [&] {
    for (const Row& row : pool.cursor("select 1 / (50000 - generate_series(1, 99999))")) row.get<int>(0);
  };
  EXPECT_THAT(read_past_a_failure, ThrowsMessage<DatabaseError>(HasSubstr("division by zero")));
  EXPECT_THROW(pool.cursor("select nonsense").close(), DatabaseError);
  EXPECT_EQ(pool.stats().in_use, 0);
}

TEST_F(Statements, ASlowReaderOfACursorIsNotTimedOutByTheServer) {
  PoolOptions strict = options(1);
  strict.connection_init_sql = "set statement_timeout = '1h'";
  Pool pool(strict);
  Cursor endless = pool.cursor("select generate_series(1, 1e15::int8)");
  EXPECT_EQ(endless.next()->get<int>(0), 1);
  EXPECT_EQ(backends("state = 'idle in transaction'"), 1);
}

TEST_F(Statements, ACursorThatIsLeftEarlyKeepsItsConnectionAndItsRows) {
  Pool pool(options(1));
  const auto backend = [&] { return pool.query("select pg_backend_pid()").one().get<int>(0); };
  const int first = backend();
  for (const int rows : {3, 5'000'000}) {
    // Wide rows, so that those on their way are few enough to drain on a slow machine too.
    Cursor cursor = pool.cursor("select generate_series(1, $1::int), repeat('x', 2000)", rows);
    const Row kept = *cursor.next();
    EXPECT_EQ(cursor.next()->get<int>(0), 2);
    cursor.close();
    EXPECT_EQ(kept.get<int>(0), 1);
  }
  EXPECT_EQ(backend(), first);
}

TEST_F(Statements, ACursorRefusesAWrite) {
  Pool pool(options(1));
  for (const char* sql : {"insert into notes values (1) returning id", "select 1 into more_notes", "commit",
                          "with added as (insert into notes values (1) returning id) table added"})
    EXPECT_THROW(pool.cursor(sql).close(), DatabaseError) << sql;
}

TEST_F(Statements, InsideATransactionACursorSharesItsSlot) {
  Pool pool(options(1));
  Transaction transaction = pool.begin();
  for (const Row& row : pool.cursor("select generate_series(1, 100)"))
    pool.query("insert into notes values ($1)", row.get<int>(0));
  transaction.commit();
  EXPECT_EQ(notes(), 100);
}

TEST(LazyData, LoadsOnceOnFirstUseAndAgainAfterAFailure) {
  int loads = 0;
  AsyncList<int> list([&] { return ++loads == 1 ? throw std::runtime_error("down") : std::vector{1, 2}; });
  EXPECT_EQ(loads, 0);
  EXPECT_THROW(list.size(), std::runtime_error);
  list.push_back(3);
  EXPECT_THAT(*list, ElementsAre(1, 2, 3));
  EXPECT_EQ(loads, 2);
}

TEST(LazyData, APrefetchMakesOneLoadForEachLoader) {
  std::vector<std::vector<int>> asked;
  const BatchLoader<int, std::string> names([&](const std::vector<int>& keys) {
    asked.push_back(keys);
    return std::map<int, std::string>{{1, "one"}, {2, "two"}};
  });
  const BatchLoader<int, std::vector<int>> children([&](const std::vector<int>& keys) {
    asked.push_back(keys);
    return std::map<int, std::vector<int>>();
  });
  const std::vector<AsyncData<std::string>> values{{names, 2}, {names, 1}, {names, 2}, {names, 3}};
  const AsyncList<int> none(children, 9);
  Prefetch().add_all(values).add(none).run();
  EXPECT_EQ(*values[0] + *values[1] + *values[2], "twoonetwo");
  EXPECT_THROW(values[3].get(), std::out_of_range);
  EXPECT_TRUE(none.empty());
  EXPECT_THAT(asked, ElementsAre(ElementsAre(1, 2, 3), ElementsAre(9)));
}

}  // namespace
}  // namespace eleventh
