#include <sys/resource.h>
#include <unistd.h>

#include "eleventh/lifecycle/context.h"
#include "eleventh/lifecycle/metrics.h"
#include "eleventh/threads/task_group.h"
#include "eleventh/threads/thread_dump.h"
#include "reference/tests/db/database.h"

namespace eleventh {
namespace {

using Pools = Database;

TEST_F(Pools, TheEleventhWaitsAndTheDumpAndMetricsShowIt) {
  Pool pool(options(10));
  Event leave;
  TaskGroup users;
  for (int i = 0; i < 11; ++i) {
    users.spawn([&] {
      const Context context("GET /events");
      const Transaction transaction = pool.begin();
      leave.wait();
    });
  }
  EXPECT_TRUE(eventually([&] {
    const std::string dump = thread_dump();
    return dump.contains("10 x task GET /events: holds 1 database connection, waits for an event") &&
           dump.contains("1 x task GET /events: waits for a database connection");
  }));
  EXPECT_EQ(backends("state = 'idle in transaction'"), 10);
  EXPECT_THAT(metrics_text(), AllOf(HasSubstr("eleventh_pool_in_use{pool=\"subject\"} 10\n"),
                                    HasSubstr("eleventh_pool_waiting{pool=\"subject\"} 1\n")));
  leave.set();
}

TEST_F(Pools, ManyThreadsOnSeveralCarriersEachGetTheirOwnAnswer) {
  Pool pool(options(3));
  TaskGroup group;
  for (int i = 0; i < 40; ++i) {
    group.spawn([&, i] {
      for (int n = i * 100; n < i * 100 + 25; ++n)
        EXPECT_EQ(pool.query("select $1::int", n).one().get<int>(0), n);
    });
  }
  group.join();
  EXPECT_TRUE(eventually([&] { return backends() <= 3; }));
  EXPECT_EQ(pool.stats().in_use, 0);
}

TEST_F(Pools, ATimeoutIsA503AndLogsTheHolders) {
  PoolOptions impatient = options(1);
  impatient.acquire_timeout = 10ms;
  Pool pool(impatient);
  const Context context("GET /hog");
  const Transaction transaction = pool.begin();
  EXPECT_THAT([&] { on_virtual_thread([&] { pool.query("select 1"); }); },
              testing::Throws<PoolTimeout>(Property(&PoolTimeout::status, 503)));
  EXPECT_THAT(log_.text(), HasSubstr("GET /hog for "));
}

TEST_F(Pools, WhenEveryHolderWaitsOneFailsAtOnceAndTheRestGoOn) {
  PoolOptions patient = options(3);
  patient.acquire_timeout = {};
  Pool pool(patient);
  Event all_hold;
  std::atomic<int> holders = 0;
  std::vector<Outcome<void>*> outcomes(3);
  TaskGroup group;
  for (auto& outcome : outcomes) {
    outcome = &group.spawn([&] {
      const Cursor cursor = pool.cursor("select 1");
      if (++holders == 3) all_hold.set();
      all_hold.wait();
      pool.query("select 2");
    });
  }
  group.join();
  std::erase_if(outcomes, [](const auto* outcome) { return outcome->ok(); });
  ASSERT_EQ(outcomes.size(), 1);
  EXPECT_THAT([&] { outcomes[0]->get(); }, ThrowsMessage<PoolDeadlock>(HasSubstr("deadlock")));
}

TEST_F(Pools, ClosingFailsTheWaiters) {
  Pool pool(options(1));
  const Transaction transaction = pool.begin();
  VirtualThread waiter([&] { pool.query("select 1"); });
  ASSERT_TRUE(eventually([&] { return pool.stats().waiting == 1; }));
  pool.close();
  EXPECT_THROW(waiter.join(), DatabaseUnavailable);
}

// A connection takes two, so it can fail at either.
TEST_F(Pools, OutOfDescriptorsABorrowerFailsAndNoSlotIsLost) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "UBSan needs a pipe to check a type, and takes the lack of one for a bad pointer";
#endif
  Pool pool(options(1));
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  for (const rlim_t left : {0, 1}) {
    const int lowest_free = dup(STDOUT_FILENO);
    close(lowest_free);
    const rlimit few{lowest_free + left, usual.rlim_max};
    setrlimit(RLIMIT_NOFILE, &few);
    EXPECT_THROW(pool.query("select 1"), DatabaseUnavailable);
    setrlimit(RLIMIT_NOFILE, &usual);
  }
  EXPECT_EQ(pool.query("select 1").size(), 1);
}

TEST_F(Pools, ErrorsNeverRepeatThePassword) {
  const std::string address = "@127.0.0.1:" + std::to_string(postgres().port());
  for (const char* password : {"hunter2", "hunter2%zz", "a@hunter2", "hunter2/a"}) {
    const auto connect = [&] {
      Pool({.url = "postgresql://postgres:" + (password + address), .shutdown = &shutdown_})
          .query("select 1");
    };
    EXPECT_THAT(connect, ThrowsMessage<std::exception>(Not(HasSubstr("hunter2"))));
  }
}

using Transactions = Database;

TEST_F(Transactions, StatementsJoinAndOnlyACommitKeepsThem) {
  Pool pool(options(1));
  Journal journal;
  for (const bool commit : {false, true}) {
    Transaction transaction = pool.begin();
    pool.query("insert into notes values (1)");
    pool.after_commit([&] { journal.add(std::to_string(notes())); });
    pool.begin().commit();
    EXPECT_EQ(notes(), 0);
    if (commit) transaction.commit();
  }
  EXPECT_EQ(journal.text(), "1");
}

TEST_F(Transactions, ACaughtFailureOrANestedRollbackFailsTheCommit) {
  Pool pool(options(1));
  const std::vector<std::function<void()>> spoilers{
      [&] { EXPECT_THROW(pool.query("select 1/0"), DatabaseError); }, [&] { pool.begin().rollback(); }};
  for (const auto& spoil : spoilers) {
    Transaction transaction = pool.begin();
    transaction.query("insert into notes values (1)");
    spoil();
    EXPECT_THAT([&] { transaction.commit(); }, ThrowsMessage<DatabaseError>(HasSubstr("not committed")));
    EXPECT_EQ(pool.stats().in_use, 0);
  }
  EXPECT_EQ(notes(), 0);
}

TEST_F(Transactions, ASavepointUndoesAFailure) {
  Pool pool(options(1));
  Transaction transaction = pool.begin();
  pool.script("insert into notes values (1); savepoint attempt");
  EXPECT_THROW(pool.query("insert into notes values (1)"), DatabaseError);
  pool.script("rollback to attempt");
  transaction.commit();
  EXPECT_EQ(notes(), 1);
}

TEST_F(Transactions, OneLeftOpenEndsWithItsContextOrThread) {
  Pool pool(options(1));
  std::vector<Transaction> leaked;
  const auto leak = [&] { leaked.emplace_back(pool.begin()).query("insert into notes values (1)"); };
  {
    const Context context("GET /leak");
    leak();
  }
  on_virtual_thread(leak);
  EXPECT_EQ(pool.stats().in_use, 0);
  EXPECT_THROW(leaked[0].commit(), DatabaseError);
  EXPECT_EQ(notes(), 0);
  EXPECT_THAT(log_.text(), HasSubstr("GET /leak left a transaction"));
}

TEST_F(Transactions, AMigrationFailsNone) {
  Pool pool(options(2));
  const auto on_both_connections = [&] {
    int failures = 0;
    const auto read = [&] {
      Transaction transaction = pool.begin();
      failures += run_logged("reading", [&] { pool.query("select * from notes"); }) ? 0 : 1;
      return transaction;
    };
    const Transaction first = read();
    on_virtual_thread([&] { read().rollback(); });
    return failures;
  };
  while (metric("eleventh_pool_cached_statements_total") < 2) ASSERT_EQ(on_both_connections(), 0);
  observer_.script("alter table notes add more int");
  EXPECT_EQ(on_both_connections(), 0);
}

}  // namespace
}  // namespace eleventh
