// Jobs across processes that die, and across a database that fails in mid-job.
#include <csignal>
#include <set>

#include "reference/tests/jobs/jobs_fixture.h"
#include "support/faulty_link.h"

namespace eleventh {
namespace {

using support::FaultyLink;
using support::Process;
using ProcessesTest = JobsTest;

// Stops both with SIGTERM, and returns what they have printed since the last read.
std::multiset<std::string> remaining_lines(Process& first, Process& second) {
  std::multiset<std::string> lines;
  for (Process* process : {&first, &second}) {
    EXPECT_THAT(process->stop(kPatience), testing::AnyOf(0, 128 + SIGTERM)) << process->error_output();
    while (const auto line = process->read_line(0s)) lines.insert(*line);
  }
  return lines;
}

TEST_F(ProcessesTest, TwoShareABacklogAndEachMessageRunsOnce) {
  const auto first = start_process("record"), second = start_process("record");
  ASSERT_EQ(first->read_line(kPatience), "ready");
  ASSERT_EQ(second->read_line(kPatience), "ready");
  Queue queue(pool);
  std::multiset<std::string> sent;
  while (first->output().empty() || second->output().empty()) {
    std::vector<std::string> payloads(1000);
    for (std::string& payload : payloads) payload = *sent.insert(std::to_string(sent.size()));
    queue.enqueue_all("job", payloads);
    ASSERT_TRUE(queue_empties());
    ASSERT_LT(sent.size(), 50'000);
  }
  EXPECT_EQ(remaining_lines(*first, *second), sent);
}

TEST_F(ProcessesTest, TwoRunEachSlotOnce) {
  const auto first = start_process("tick"), second = start_process("tick");
  ASSERT_EQ(first->read_line(kPatience), "ready");
  ASSERT_EQ(second->read_line(kPatience), "ready");
  ASSERT_TRUE(eventually([&] { return std::ranges::count(first->output() + second->output(), '\n') >= 20; }));
  const std::multiset<std::string> slots = remaining_lines(*first, *second);
  for (const std::string& slot : slots) EXPECT_EQ(slots.count(slot), 1);
}

TEST_F(ProcessesTest, TheWorkOfAKilledProcessIsTakenOver) {
  Seen<std::string> seen;
  Event batch_ran;
  Queue queue(pool, {.poll_interval = 10ms});
  queue.enqueue_all("job", {"a", "b", "c", "d", "e"});
  const auto doomed = start_process("hang");
  for (int line = 0; line < 6; ++line) ASSERT_TRUE(doomed->read_line(kPatience));  // Ready, 4 jobs, a batch.
  doomed->signal(SIGKILL);
  queue.handle("job",
               [&](const Message& message) { seen.add(message.payload + std::to_string(message.attempt)); });
  queue.start();
  Scheduler scheduler(pool);
  scheduler.add("hang", Schedule::every(20ms), [&] { batch_ran.set(); });
  scheduler.start();
  ASSERT_TRUE(queue_empties());
  EXPECT_THAT(seen.all(), testing::UnorderedElementsAre("a2", "b2", "c2", "d2", "e1"));
  EXPECT_TRUE(batch_ran.wait_for(kPatience));
}

TEST_F(ProcessesTest, AMessageThatKillsItsProcessRunsOutOfAttempts) {
  Queue queue(pool);
  queue.enqueue("job", "poison");
  for (int attempt = 0; attempt < 2; ++attempt)
    ASSERT_EQ(start_process("crash")->wait(kPatience), 128 + SIGKILL);
  const auto survivor = start_process("crash");
  ASSERT_TRUE(eventually([&] { return queue.counts("job").dead == 1; }));
  EXPECT_EQ(queue.dead("job").at(0).error, "its worker died");
  EXPECT_EQ(queue.dead("job").at(0).message.attempt, 2);
  EXPECT_FALSE(survivor->wait(0s));
}

TEST_F(ProcessesTest, AMessageThatKillsItsProcessTakesNoOtherWithIt) {
  Queue queue(pool);
  queue.enqueue_all("job", {"a", "b", "poison", "c"});
  std::unique_ptr<Process> process;
  ASSERT_TRUE(eventually([&] {
    if (!process || process->wait(0s)) {
      process.reset();
      // All four come due together, as they do after a restart that outlasts the stale time.
      pool.query("update eleventh_messages set due_at = now() where due_at is not null");
      process = start_process("crash");
    }
    const QueueCounts counts = queue.counts("job");
    return counts.waiting + counts.running == 0;
  }));
  ASSERT_EQ(queue.counts("job").dead, 1);
  EXPECT_EQ(queue.dead("job").at(0).message.payload, "poison");
}

class DatabaseFaultTest : public JobsTest {
 protected:
  // `fault` strikes while all workers and a batch are in mid-job; the jobs end before it is repaired.
  void survives(const std::function<void()>& fault, const std::function<void()>& repair = [] {}) {
    Gate before, after, long_batch;
    Seen<std::string> seen;
    Seen<Instant> ticks;
    Queue queue(linked, {.thread_count = {{"job", 3}}, .drain_timeout = 0s});
    queue.handle("job", [&](const Message& message) {
      (message.payload == "after" ? after : before).pass();
      seen.add(message.payload);
    });
    Scheduler scheduler(linked, {.heartbeat_interval = 20ms, .drain_timeout = 0s});
    scheduler.add("long", Schedule::every(10ms), [&] { long_batch.pass(); });
    scheduler.add("tick", Schedule::every(10ms), [&](Instant slot) { ticks.add(slot); });
    queue.enqueue_all("job", {"a", "b", "c", "d", "e"});
    queue.start();
    scheduler.start();
    ASSERT_TRUE(before.holds(3) && long_batch.holds(1));

    fault();
    before.open.set();
    repair();

    ASSERT_TRUE(queue_empties());
    EXPECT_THAT(seen.all(), testing::UnorderedElementsAre("a", "b", "c", "d", "e"));
    Queue(pool).enqueue_all("job", {"after", "after", "after"});
    EXPECT_TRUE(after.holds(3));
    EXPECT_TRUE(ticks.reaches(ticks.all().size() + 2));
    EXPECT_TRUE(is_renewed("eleventh_batches where name = 'long'", "stale_at"));
    EXPECT_EQ(long_batch.arrived, 1);
  }

  FaultyLink link{database().port()};
  Pool linked{{.url = database().url_via(link.port()), .statement_timeout = 2s}};
};

TEST_F(DatabaseFaultTest, Restarted) {
  survives([] { database().stop(); },
           [&] {
             EXPECT_TRUE(logged("the queue's dispatcher failed"));
             database().start();
           });
}

TEST_F(DatabaseFaultTest, BackendsTerminated) {
  survives([&] {
    const Result ended = pool.query(
        "select pg_terminate_backend(pid) from pg_stat_activity where application_name like '% of eleventh'");
    EXPECT_GE(ended.size(), 2);
  });
}

TEST_F(DatabaseFaultTest, ConnectionsCut) {
  survives([&] { link.cut(); });
}

TEST_F(DatabaseFaultTest, ConnectionsCutBeforeTheAnswerToAClaim) {
  survives([&] { link.fail_after("\"done\"", FaultyLink::Fault::cut); },
           [&] { EXPECT_TRUE(logged("the queue's dispatcher failed")); });
}

TEST_F(DatabaseFaultTest, ConnectionsFrozen) {
  survives([&] { link.fail_after("\"done\"", FaultyLink::Fault::freeze); },
           [&] {
             EXPECT_TRUE(logged("the queue's dispatcher failed"));
             link.thaw();
           });
}

TEST_F(DatabaseFaultTest, StoppingDoesNotWaitForADatabaseThatIsAway) {
  Gate gate;
  Queue queue(pool);
  queue.handle("job", [&](const Message&) { gate.pass(); });
  queue.start();
  queue.enqueue("job", "");
  ASSERT_TRUE(gate.holds(1));
  database().stop();
  gate.open.set();
  queue.stop();
  database().start();
  EXPECT_EQ(queue.counts("job").running, 1);
}

}  // namespace
}  // namespace eleventh
