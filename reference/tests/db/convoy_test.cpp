#include "eleventh/threads/task_group.h"
#include "reference/src/db/speed_record.h"
#include "reference/tests/db/database.h"
#include "support/faulty_link.h"

namespace eleventh {
namespace {

TEST(SpeedRecord, AStatementMustProveQuickAndASlowTripBansIt) {
  detail::SpeedRecord record;
  Deadline now = Clock::now();
  const auto trips = [&](int count, Duration each) {
    for (int i = 0; i < count; ++i, now += each) record.note_trip(1, now, now + each);
    return record.is_quick();
  };
  EXPECT_FALSE(trips(1000, 20ms));
  EXPECT_FALSE(trips(10, 1ms));
  EXPECT_TRUE(trips(100, 1ms));
  EXPECT_FALSE(trips(1, 1s));
  EXPECT_FALSE(trips(99'000, 1ms));
  EXPECT_TRUE(trips(2000, 1ms));
}

class Convoys : public Database {
 protected:
  static constexpr int kWaiters = 12;

  Convoys() { observer_.query("insert into notes values (1)"); }

  // The whole queue leaves at once behind a slot that comes free, and `meanwhile` runs just before that.
  std::vector<Outcome<Row>> queue_up(const std::function<void()>& meanwhile = [] {}) {
    for (int i = 0; i < 200; ++i) pool_.query(sql_, 1);
    std::vector<Outcome<Row>> outcomes(kWaiters);
    TaskGroup group;
    Cursor hold = pool_.cursor("select");
    for (int i = 0; i < kWaiters; ++i) {
      group.spawn([&, i] {
        const auto ask = [&] { return pool_.query(sql_, i - 2).one(); };
        outcomes[i].capture(ask);
      });
      eventually([&] { return pool_.stats().waiting > static_cast<size_t>(i); });
    }
    meanwhile();
    hold.close();
    group.join();
    return outcomes;
  }

  std::string sql_ = "select 100 / $1::int, now(), * from notes";
  support::FaultyLink link_{postgres().port()};
  Pool pool_{{.url = postgres().url_via(link_.port()),
              .size = 1,
              .application_name = "subject",
              .shutdown = &shutdown_}};
};

// A busy machine can keep a statement from proving quick, so it is tried until one has.
TEST_F(Convoys, EachRiderHasItsOwnAnswerOrError) {
  EXPECT_TRUE(eventually([&] {
    std::vector<Outcome<Row>> outcomes = queue_up();
    EXPECT_THAT([&] { outcomes[2].get(); }, ThrowsMessage<DatabaseError>(HasSubstr("division by zero")));
    for (int i = 0; i < kWaiters; ++i) {
      if (i == 2) continue;
      EXPECT_EQ(outcomes[i].get().get<int>(0), 100 / (i - 2));
    }
    return metric("eleventh_pool_convoy_statements_total") > 0;
  }));
}

TEST_F(Convoys, AChangedTableFailsNoRider) {
  std::vector<Outcome<Row>> outcomes = queue_up([&] { observer_.script("alter table notes add more int"); });
  for (int i = 3; i < kWaiters; ++i) EXPECT_EQ(outcomes[i].get().size(), 4);
}

// That several fail for one cut also shows that they travelled together.
TEST_F(Convoys, ALostConnectionFailsThoseAboardAndNobodyElse) {
  EXPECT_TRUE(eventually([&] {
    std::vector<Outcome<Row>> outcomes =
        queue_up([&] { link_.fail_after("eleventh_", support::FaultyLink::Fault::cut); });
    EXPECT_TRUE(outcomes.back().ok());
    EXPECT_THROW(outcomes.front().get(), DatabaseUnavailable);
    return !outcomes[1].ok();
  }));
  EXPECT_EQ(pool_.stats().in_use, 0);
}

TEST_F(Convoys, WhatCanWriteWaitOrLeaveStateNeverTravelsHoweverItIsHidden) {
  observer_.script(R"(
    create sequence tickets;
    create table log (id int);
    create view ticketed as select nextval('tickets');
    create view locking as select pg_try_advisory_lock(7);
    create function mislabelled() returns bigint language plpgsql stable parallel safe
      as 'begin return nextval(''tickets''); end';
    create view trusting as select mislabelled() from notes;
    create function tick(int, int) returns bigint language plpgsql as 'begin return nextval(''tickets''); end';
    create operator ### (function = tick, leftarg = int, rightarg = int))");
  for (const char* sql : {"with added as (insert into log values ($1) returning id) select id from added",
                          "select $1::int from notes for update", "select $1::int, * from ticketed",
                          "select $1::int, * from locking", "select $1::int, * from trusting",
                          "select $1::int ### 1", "select $1::int, pg_sleep(0)",
                          "select case when $1::int < 0 then pg_try_advisory_xact_lock(7) end from notes"}) {
    sql_ = sql;
    for (Outcome<Row>& outcome : queue_up()) EXPECT_TRUE(outcome.ok()) << sql;
    EXPECT_EQ(metric("eleventh_pool_convoys_total"), 0) << sql;
  }
}

}  // namespace
}  // namespace eleventh
