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

TEST_F(Convoys, WhenAllStallEachStillGetsItsAnswerAndTakesEffectOnce) {
  observer_.script("drop table if exists runs; create table runs (rider int)");
  sql_ = "with run as (insert into runs values ($1)) select $1 from notes";
  Event locked;
  VirtualThread migration;
  std::vector<Outcome<Row>> outcomes = queue_up([&] {
    migration = VirtualThread([&] {
      Transaction transaction = observer_.begin();
      observer_.script("truncate runs");
      locked.set();
      this_thread::sleep_for(3 * detail::kSlowTrip);
      transaction.commit();
    });
    locked.wait();
  });
  for (int i = 0; i < kWaiters; ++i) EXPECT_EQ(outcomes[i].get().get<int>(0), i - 2);
  EXPECT_EQ(observe("select count(*) from runs"), kWaiters);
}

TEST_F(Convoys, WhatARollbackCannotUndoIsNeverDoneTwice) {
  observer_.script("drop sequence if exists tickets; create sequence tickets");
  sql_ = "select NextVal('tickets'), pg_sleep(case $1::int when 0 then 0.15 else 0 end)";
  std::vector<Outcome<Row>> outcomes = queue_up();
  const int first = outcomes.front().get().get<int>(0);
  for (int i = 0; i < kWaiters; ++i) EXPECT_EQ(outcomes[i].get().get<int>(0), first + i);
}

// Twelve threads queue with a statement that has proved quick, and the second finds its row locked.
class BlockedConvoys : public Database {
 protected:
  static constexpr size_t kBlocked = 1;

  BlockedConvoys() {
    observer_.script(
        "insert into notes values (0), (1); drop table if exists runs; create table runs (rider int)");
    VirtualThread other_holder([&] {
      const Transaction hold = pool_.begin();
      free_other_slot_.wait();
    });
    eventually([&] { return pool_.stats().in_use == 1; });
    for (int i = 0; i < 200; ++i) ask(-1);
    locker_.query("select from notes where id = 1 for update");
    Transaction hold = pool_.begin();
    for (int i = 0; i < 12; ++i) {
      riders_.emplace_back([this, i] { EXPECT_EQ(ask(i), i); });
      eventually([&] { return pool_.stats().waiting == riders_.size(); });
    }
    hold.commit();
    eventually([&] { return backends("wait_event_type = 'Lock'") == 1; });
    free_other_slot_.set();
  }
  ~BlockedConvoys() override { lock_.rollback(); }

  int ask(int rider) {
    return pool_
        .query("with run as (insert into runs values ($1)) select $1 from notes where id = $2 for update",
               rider, rider == kBlocked ? 1 : 0)
        .one()
        .get<int>(0);
  }

  Event free_other_slot_;
  Pool pool_{options(2)};
  Pool locker_{{.url = postgres().url(), .shutdown = &shutdown_}};
  Transaction lock_ = locker_.begin();
  std::vector<VirtualThread> riders_;
};

TEST_F(BlockedConvoys, ARiderThatWaitsForALockHoldsUpNoOtherAndEachTakesEffectOnce) {
  for (size_t i = 0; i < riders_.size(); ++i)
    ASSERT_TRUE(i == kBlocked || riders_[i].join_for(kPatience)) << i;
  EXPECT_FALSE(riders_[kBlocked].finished());
  lock_.rollback();
  riders_[kBlocked].join();
  EXPECT_EQ(observe("select count(*) from runs where rider >= 0"), 12);
  EXPECT_EQ(observe("select count(distinct rider) from runs where rider >= 0"), 12);
}

TEST_F(BlockedConvoys, ARiderThatWaitsForALockCanBeCancelledAndHasNoEffect) {
  riders_[kBlocked].cancel();
  for (VirtualThread& rider : riders_) ASSERT_TRUE(rider.join_for(kPatience));
  lock_.rollback();
  EXPECT_TRUE(eventually([&] { return backends("state <> 'idle'") == 0; }));
  EXPECT_EQ(observe("select count(*) from runs where rider >= 0"), 11);
}

}  // namespace
}  // namespace eleventh
