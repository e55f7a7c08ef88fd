// The database, or the way to it, fails.

#include "eleventh/threads/task_group.h"
#include "reference/tests/db/database.h"
#include "support/faulty_link.h"

namespace eleventh {
namespace {

using Fault = support::FaultyLink::Fault;

class Faults : public Database {
 protected:
  static constexpr size_t kSize = 3;

  Faults() { expect_full_capacity(); }
  void TearDown() override { expect_full_capacity(); }

  void expect_full_capacity() {
    Event all_hold;
    std::atomic<size_t> holders = 0;
    TaskGroup group({.timeout = kPatience});
    for (size_t i = 0; i < kSize; ++i) {
      group.spawn([&] {
        Transaction transaction = pool_.begin();
        if (++holders == kSize) all_hold.set();
        all_hold.wait();
        transaction.commit();
      });
    }
    group.join();
    EXPECT_EQ(holders, kSize);
  }

  PoolOptions through_link() {
    PoolOptions result = options(kSize);
    result.url = postgres().url_via(link_.port());
    result.statement_timeout = 3s;
    return result;
  }

  // Runs `fault` while a statement is on the server.
  void expect_to_break_a_query(const std::function<void()>& fault) {
    VirtualThread caller([&] { pool_.query("select pg_sleep(100)"); });
    ASSERT_TRUE(eventually([&] { return backends("wait_event = 'PgSleep'") == 1; }));
    fault();
    EXPECT_THROW(caller.join(), DatabaseUnavailable);
  }

  // A link that is still passing a hang-up on would make the pool's check of an idle connection a race.
  void settle() {
    link_.cut();
    link_.thaw();
    terminate_backends();
  }

  support::FaultyLink link_{postgres().port()};
  Pool pool_{through_link()};
};

TEST_F(Faults, ABackendTerminatedMidQuery) {
  expect_to_break_a_query([&] { terminate_backends(); });
  settle();
}

TEST_F(Faults, ARestartMidQuery) {
  expect_to_break_a_query([&] { postgres().stop(); });
  EXPECT_THROW(pool_.query("select 1"), DatabaseUnavailable);
  postgres().start();
  settle();
}

TEST_F(Faults, AConnectionCutMidQuery) {
  expect_to_break_a_query([&] { link_.cut(); });
  settle();
}

TEST_F(Faults, AConnectionFrozenMidQuery) {
  expect_to_break_a_query([&] { link_.freeze(); });
  settle();
}

TEST_F(Faults, AnIdleConnectionThatDiedIsNeverHandedOut) {
  Pool direct(options(1));
  direct.query("select 1");
  settle();
  EXPECT_EQ(direct.query("select 1").size(), 1);
}

TEST_F(Faults, ACommitWhoseAnswerIsLostSaysThatItsOutcomeIsUnknown) {
  int committed = 0;
  for (const Fault fault : {Fault::cut, Fault::freeze}) {
    Transaction transaction = pool_.begin();
    pool_.query("insert into notes values ($1)", ++committed);
    link_.fail_after("commit", fault);
    EXPECT_THROW(transaction.commit(), CommitUnknown);
    EXPECT_TRUE(eventually([&] { return notes() == committed; }));
    settle();
  }
}

TEST_F(Faults, ABackendTerminatedOrRestartedMidCommitIsUnknownToo) {
  observer_.script(R"(
    create or replace function stall() returns trigger language plpgsql as 'begin perform pg_sleep(100); return null; end';
    create constraint trigger stall after insert on notes initially deferred for each row execute function stall())");
  for (const bool restart : {false, true}) {
    VirtualThread caller([&] {
      Transaction transaction = pool_.begin();
      pool_.query("insert into notes values (1)");
      transaction.commit();
    });
    ASSERT_TRUE(eventually([&] { return backends("wait_event = 'PgSleep'") == 1; }));
    if (restart) {
      postgres().stop();
      postgres().start();
    }
    terminate_backends();
    EXPECT_THROW(caller.join(), CommitUnknown);
    settle();
  }
  EXPECT_EQ(notes(), 0);
}

TEST_F(Faults, ATransactionThatLostItsConnectionNeverGoesOnOutsideIt) {
  Transaction transaction = pool_.begin();
  pool_.query("insert into notes values (1)");
  settle();
  for (int id = 2; id < 4; ++id)
    EXPECT_THROW(pool_.query("insert into notes values ($1)", id), DatabaseUnavailable);
  EXPECT_THAT([&] { transaction.commit(); }, ThrowsMessage<DatabaseUnavailable>(HasSubstr("not committed")));
  EXPECT_EQ(notes(), 0);
}

TEST_F(Faults, ACancelledThreadStopsItsStatementOnTheServer) {
  VirtualThread caller([&] {
    const Transaction transaction = pool_.begin();
    pool_.query("select pg_sleep(100)");
  });
  ASSERT_TRUE(eventually([&] { return backends("wait_event = 'PgSleep'") == 1; }));
  caller.cancel();
  caller.join();
  EXPECT_TRUE(eventually([&] { return backends("state <> 'idle'") == 0; }));
}

TEST_F(Faults, ACancelDuringBeginLeavesNoTransactionOnTheConnection) {
  link_.fail_after("begin", Fault::freeze);
  VirtualThread caller([&] { const Transaction transaction = pool_.begin(); });
  ASSERT_TRUE(eventually([&] { return backends("state = 'idle in transaction'") == 1; }));
  caller.cancel();
  link_.thaw();
  caller.join();
  EXPECT_TRUE(eventually([&] { return backends("state <> 'idle'") == 0; }));
}

}  // namespace
}  // namespace eleventh
