#include "reference/src/db/convoy.h"
#include "eleventh/threads/task_group.h"
#include "fixtures/launch/faulty_link.h"
#include "reference/tests/db/database.h"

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
    Transaction hold = pool_.begin();
    for (int i = 0; i < kWaiters; ++i) {
      group.spawn([&, i] {
        const auto ask = [&] { return pool_.query(sql_, i - 2).one(); };
        outcomes[i].capture(ask);
      });
      eventually([&] { return pool_.stats().waiting > static_cast<size_t>(i); });
    }
    meanwhile();
    hold.commit();
    group.join();
    return outcomes;
  }

  std::string sql_ = "select 100 / $1::int, txid_current(), * from notes";
  launch::FaultyLink link_{postgres().port()};
  Pool pool_{{.url = postgres().url_via(link_.port()), .size = 1, .shutdown = &shutdown_}};
};

TEST_F(Convoys, EachRiderHasItsOwnAnswerErrorAndTransactionInArrivalOrder) {
  std::vector<Outcome<Row>> outcomes = queue_up();
  int64_t last_transaction = 0;
  for (int i = 0; i < kWaiters; ++i) {
    if (i == 2) {
      EXPECT_THAT([&] { outcomes[i].get(); }, ThrowsMessage<DatabaseError>(HasSubstr("division by zero")));
      continue;
    }
    EXPECT_EQ(outcomes[i].get().get<int>(0), 100 / (i - 2));
    EXPECT_GT(outcomes[i].get().get<int64_t>(1), last_transaction);
    last_transaction = outcomes[i].get().get<int64_t>(1);
  }
}

TEST_F(Convoys, AChangedTableFailsNoRider) {
  std::vector<Outcome<Row>> outcomes = queue_up([&] { observer_.script("alter table notes add more int"); });
  for (int i = 3; i < kWaiters; ++i) EXPECT_EQ(outcomes[i].get().size(), 4);
}

// That several fail for one cut also shows that they travelled together. A busy machine can keep a statement
// from proving quick, so it is tried until one has.
TEST_F(Convoys, ALostConnectionFailsThoseAboardAndNobodyElse) {
  EXPECT_TRUE(eventually([&] {
    std::vector<Outcome<Row>> outcomes =
        queue_up([&] { link_.fail_after("eleventh_", launch::FaultyLink::Fault::cut); });
    EXPECT_TRUE(outcomes.back().ok());
    EXPECT_THROW(outcomes.front().get(), DatabaseUnavailable);
    return !outcomes[1].ok();
  }));
  EXPECT_EQ(pool_.stats().in_use, 0);
}

TEST_F(Convoys, ACommitThatFailsAfterTheRowsIsThatRidersErrorAlone) {
  observer_.script("create table links (note int references notes deferrable initially deferred)");
  sql_ = "with added as (insert into links values (case $1::int when 0 then 404 else 1 end)) select $1::int";
  std::vector<Outcome<Row>> outcomes = queue_up();
  for (int i = 0; i < kWaiters; ++i) {
    if (i == 2) {
      EXPECT_THAT([&] { outcomes[i].get(); }, ThrowsMessage<DatabaseError>(HasSubstr("foreign key")));
    } else {
      EXPECT_EQ(outcomes[i].get().get<int>(0), i - 2);
    }
  }
  observer_.script("drop table links");
}

}  // namespace
}  // namespace eleventh
