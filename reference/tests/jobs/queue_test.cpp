#include "eleventh/threads/task_group.h"
#include "reference/tests/jobs/jobs_fixture.h"

namespace eleventh {
namespace {

using QueueTest = JobsTest;

TEST_F(QueueTest, RunsMessagesInOrderIntactAndEachInItsOwnContextWithoutPolling) {
  const std::vector<std::string> payloads{"", "NULL", "a\"b\\c,{d}\n", "'); drop table x; --",
                                          "naïve 日本語"};
  Seen<std::string> seen;
  Queue queue(pool, {.poll_interval = 1h});
  queue.handle("job", [&](const Message& message) {
    EXPECT_TRUE(this_thread::is_virtual());
    EXPECT_EQ(Context::current().get<int>(), nullptr);
    Context::current().set(1);
    Context::current().on_close([&seen, payload = message.payload] { seen.add(payload); });
  });
  queue.start();
  queue.enqueue_all("job", payloads);
  ASSERT_TRUE(queue_empties());
  EXPECT_EQ(seen.all(), payloads);
  queue.enqueue("job", "later");
  EXPECT_TRUE(queue_empties());
}

TEST_F(QueueTest, EachTypeHasItsOwnWorkers) {
  std::map<std::string, Gate> gates;
  Queue queue(pool, {.thread_count = {{"three", 3}, {"none", 0}}, .drain_timeout = 0s});
  for (const char* type : {"three", "one", "none"}) {
    queue.handle(type, [&gate = gates[type]](const Message&) { gate.pass(); });
    queue.enqueue_all(type, std::vector<std::string>(20));
  }
  queue.start();
  ASSERT_TRUE(gates["three"].holds(3) && gates["one"].holds(1));
  EXPECT_EQ(pool.stats().in_use, 0);
  gates["one"].open.set();
  ASSERT_TRUE(gates["one"].holds(20));
  EXPECT_EQ(gates["three"].arrived, 3);
  EXPECT_EQ(queue.counts("three").running, 3);
  EXPECT_EQ(queue.counts("none").waiting, 20);
  std::string metrics;
  ASSERT_TRUE(
      eventually([&] { return (metrics = metrics_text()).find("queue_messages") != std::string::npos; }));
  EXPECT_THAT(metrics, HasSubstr("eleventh_queue_workers_busy{type=\"three\"} 3\n"));
  EXPECT_THAT(metrics, HasSubstr("eleventh_queue_messages{type=\"three\",state=\"waiting\"} 17\n"));
}

TEST_F(QueueTest, EnqueueingJoinsTheTransaction) {
  Seen<std::string> seen;
  Queue queue(pool, {.poll_interval = 1h});
  queue.handle("job", [&](const Message& message) { seen.add(message.payload); });
  queue.start();
  {
    const Transaction abandoned = pool.begin();
    queue.enqueue("job", "rolled back");
  }
  Transaction transaction = pool.begin();
  queue.enqueue("job", "committed");
  VirtualThread([&] { queue.enqueue("job", "overtakes"); }).join();
  ASSERT_TRUE(seen.reaches(1));
  transaction.commit();
  ASSERT_TRUE(queue_empties());
  EXPECT_THAT(seen.all(), ElementsAre("overtakes", "committed"));
}

TEST_F(QueueTest, ADelayedMessageWaitsAndHoldsUpNoOther) {
  Seen<Deadline> runs;
  Queue queue(pool, {.poll_interval = 5ms});
  queue.handle("job", [&](const Message&) { runs.add(Clock::now()); });
  queue.start();
  const Deadline before = Clock::now();
  queue.enqueue("job", "", 1h);
  queue.enqueue("job", "", 100ms);
  ASSERT_TRUE(runs.reaches(1));
  EXPECT_GE(runs.all()[0] - before, 99ms);
  queue.stop();
  EXPECT_EQ(queue.counts("job").waiting, 1);
}

TEST_F(QueueTest, RetryDelaysDoubleUpToTheirLimitAndThenTheMessageIsDead) {
  std::atomic<bool> broken = true;
  Queue queue(pool, {.retry_delay = 10h, .max_retry_delay = 30h, .poll_interval = 5ms});
  queue.handle("job", [&](const Message& message) {
    if (broken) throw std::runtime_error("échec " + std::to_string(message.attempt));
  });
  queue.start();
  const int64_t id = queue.enqueue("job", "payload");
  for (const int hours : {10, 20, 30}) {
    ASSERT_TRUE(becomes_true("select claim is null and due_at > now() from eleventh_messages"));
    const Result delay =
        pool.query("select round(extract(epoch from due_at - now()) / 3600) from eleventh_messages");
    EXPECT_EQ(delay.one().get<int>(0), hours);
    EXPECT_FALSE(queue.revive(id) || queue.discard(id));
    pool.query("update eleventh_messages set due_at = now()");
  }
  ASSERT_TRUE(eventually([&] { return queue.counts("job").dead == 1; }));
  const DeadMessage dead = queue.dead("job").at(0);
  EXPECT_EQ(dead.message.payload, "payload");
  EXPECT_EQ(dead.message.attempt, 4);
  EXPECT_EQ(dead.error, "échec 4");
  EXPECT_TRUE(queue.dead("job", 100, id).empty());
  broken = false;
  EXPECT_TRUE(queue.revive(id));
  EXPECT_TRUE(queue_empties());
}

TEST_F(QueueTest, AnErrorThatIsNotTextIsKeptToo) {
  Queue queue(pool, {.retries = 0});
  queue.handle("job", [&](const Message&) { throw std::runtime_error("bad \xff byte"); });
  queue.start();
  const int64_t id = queue.enqueue("job", "");
  ASSERT_TRUE(eventually([&] { return queue.counts("job").dead == 1; }));
  EXPECT_EQ(queue.dead("job").at(0).error, "bad \\377 byte");
  EXPECT_TRUE(queue.discard(id));
  EXPECT_TRUE(queue_empties());
}

TEST_F(QueueTest, ALongJobKeepsItsClaimAndOthersRunWhileThePoolIsExhausted) {
  Gate gate;
  Pool small({.url = database().url(), .size = 1});
  Queue queue(small,
              {.thread_count = {{"job", 3}}, .stale_after = 2s, .poll_interval = 5ms, .drain_timeout = 0s});
  queue.handle("job", [&](const Message&) { gate.pass(); });
  queue.start();
  const Transaction exhausting = small.begin();
  Queue(pool).enqueue("job", "");
  ASSERT_TRUE(gate.holds(1));
  for (int beat = 0; beat < 5; ++beat) ASSERT_TRUE(is_renewed("eleventh_messages", "due_at"));
  EXPECT_EQ(gate.arrived, 1);
}

TEST_F(QueueTest, ALateWorkerChangesNothing) {
  for (const bool late_one_fails : {false, true}) {
    Gate late_gate, gate;
    Queue late(pool, {.retries = 0});
    late.handle("job", [&](const Message&) {
      late_gate.pass();
      if (late_one_fails) throw std::runtime_error("late");
    });
    late.start();
    late.enqueue("job", "");
    ASSERT_TRUE(late_gate.holds(1));
    pool.query("update eleventh_messages set due_at = now()");  // As after ten minutes of silence.
    Queue queue(pool);
    queue.handle("job", [&](const Message&) { gate.pass(); });
    queue.start();
    ASSERT_TRUE(gate.holds(1));
    late_gate.open.set();
    late.stop();
    EXPECT_EQ(queue.counts("job").running, 1);
    gate.open.set();
    EXPECT_TRUE(queue_empties());
  }
}

TEST_F(QueueTest, ShutdownLetsAJobFinishWithThePoolAndStartsNoOther) {
  Shutdown shutdown;
  Gate gate;
  Pool own({.url = database().url(), .shutdown = &shutdown});
  Queue queue(own, {.retries = 0, .shutdown = &shutdown});
  queue.handle("job", [&](const Message&) {
    gate.pass();
    this_thread::sleep_for(5ms);
    own.query("select 1");
  });
  queue.start();
  queue.enqueue_all("job", std::vector<std::string>(5000));
  ASSERT_TRUE(gate.holds(1));
  shutdown.add("opener", [&] { gate.open.set(); });
  EXPECT_TRUE(shutdown.run().empty());
  const QueueCounts left = Queue(pool).counts("job");
  EXPECT_GT(left.waiting, 0);
  EXPECT_EQ(left.waiting, 5000 - gate.arrived);
  EXPECT_EQ(left.running + left.dead, 0);
}

TEST_F(QueueTest, AJobThatOutlastsTheDrainGoesBackWithAllItsAttempts) {
  Gate gate;
  Queue queue(pool, {.drain_timeout = 10ms});
  queue.handle("job", [&](const Message&) { gate.pass(); });
  queue.start();
  queue.enqueue("job", "");
  ASSERT_TRUE(gate.holds(1));
  queue.stop();
  EXPECT_TRUE(
      becomes_true("select attempts = 0 and claim is null and due_at <= now() from eleventh_messages"));
}

TEST_F(QueueTest, ClaimsReadOnlyTheirOwnRowsOfABacklogThatArrivesAfterTheirPlan) {
  Gate gate;
  {
    Queue queue(pool, {.drain_timeout = 0s});
    pool.script("vacuum analyze eleventh_messages");
    queue.handle("job", [&](const Message& message) {
      ++gate.arrived;
      if (message.payload == "last") gate.pass();
    });
    queue.start();
    queue.enqueue_all("job", std::vector<std::string>(20));
    ASSERT_TRUE(gate.holds(20));
    std::vector<std::string> backlog(20'000);
    backlog[100] = "last";
    queue.enqueue_all("job", backlog);
    ASSERT_TRUE(gate.holds(122));
  }
  ASSERT_TRUE(
      becomes_true("select n_tup_del = 120 from pg_stat_user_tables where relname = 'eleventh_messages'"));
  const Result read = pool.query(
      "select seq_tup_read + idx_tup_fetch from pg_stat_user_tables where relname = 'eleventh_messages'");
  EXPECT_LT(read.one().get<int>(0), 2000);
}

TEST_F(QueueTest, ManyCreateTheTablesAtOnceAndNewerTablesAreRefused) {
  Pool strict({.url = database().url() + "?options=-c%20default_transaction_isolation%3Dserializable"});
  std::atomic<int> made = 0;
  TaskGroup group;
  for (int i = 0; i < 6; ++i) {
    group.spawn([&] {
      const Queue queue(strict);
      const Scheduler scheduler(strict);
      ++made;
    });
  }
  group.join();
  EXPECT_EQ(made, 6);
  pool.query("update eleventh_schema set version = 99");
  EXPECT_THAT([&] { Queue{pool}; }, ThrowsMessage<DatabaseError>(HasSubstr("schema version 99")));
  EXPECT_THAT([&] { Scheduler{pool}; }, ThrowsMessage<DatabaseError>(HasSubstr("schema version 99")));
}

TEST_F(QueueTest, MistakesAreNamed) {
  EXPECT_THROW(Queue(pool, {.poll_interval = 0s}), std::invalid_argument);
  Queue queue(pool, {.thread_count = {{"mial", 2}}});
  queue.handle("mail", [](const Message&) {});
  EXPECT_THROW(queue.handle("mail", {}), std::logic_error);
  queue.start();
  EXPECT_TRUE(logged("'mial', but no handler"));
  EXPECT_THROW(queue.handle("other", {}), std::logic_error);
  EXPECT_THROW(queue.enqueue("mail", "\xff"), DatabaseError);
}

TEST_F(QueueTest, AJobThatReturnsOnlyBecauseItsTasksWereCancelledIsKept) {
  Gate gate;
  Queue queue(pool, {.drain_timeout = 0s});
  queue.handle("job", [&](const Message&) { TaskGroup().spawn([&] { gate.pass(); }); });
  queue.start();
  queue.enqueue("job", "");
  ASSERT_TRUE(gate.holds(1));
  queue.stop();
  EXPECT_EQ(queue.counts("job").waiting, 1);
}

TEST_F(QueueTest, OneThatIsNeverStartedSaysSoAndShowsNoWorker) {
  Queue queue(pool);
  queue.handle("job", [](const Message&) {});
  EXPECT_TRUE(logged("until its start() is called"));
  EXPECT_THAT(metrics_text(), HasSubstr("eleventh_queue_workers{type=\"job\"} 0\n"));
}

TEST_F(QueueTest, NoEnqueueFailsWhereSerializableIsTheDefault) {
  Pool strict({.url = database().url() + "?options=-c%20default_transaction_isolation%3Dserializable"});
  Queue queue(strict, {.thread_count = {{"job", 8}}});
  queue.handle("job", [](const Message&) {});
  queue.start();
  TaskGroup producers;
  for (int producer = 0; producer < 8; ++producer) {
    producers.spawn([&] {
      for (int i = 0; i < 500; ++i) ASSERT_NO_THROW(queue.enqueue("job", ""));
    });
  }
  producers.join();
  EXPECT_TRUE(queue_empties());
}

TEST_F(QueueTest, ADatabaseThatDoesNotAnswerCostsOnlyItsOwnMetric) {
  Queue queue(pool);
  queue.handle("job", [](const Message&) {});
  queue.enqueue("job", "");
  const Transaction blocking = pool.begin();
  pool.query("lock table eleventh_messages");
  EXPECT_THAT(metrics_text(),
              AllOf(HasSubstr("eleventh_queue_workers"), testing::Not(HasSubstr("queue_messages"))));
}

}  // namespace
}  // namespace eleventh
