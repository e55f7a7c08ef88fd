#include <list>

#include "reference/tests/jobs/jobs_fixture.h"

namespace eleventh {
namespace {

using SchedulerTest = JobsTest;

TEST_F(SchedulerTest, ALongBatchDelaysNoOtherAndNeverOverlapsItself) {
  Gate gate;
  Seen<Instant> slots;
  Scheduler scheduler(pool, {.drain_timeout = 0s});
  scheduler.add("long", Schedule::every(5ms), [&] { gate.pass(); });
  scheduler.add("short", Schedule::every(10ms), [&](Instant slot) {
    EXPECT_TRUE(this_thread::is_virtual());
    EXPECT_EQ(Context::current().activity(), "batch short");
    const auto now = pool.query("select (extract(epoch from now()) * 1000000)::bigint").one().get<int64_t>(0);
    EXPECT_LE(slot, Instant(std::chrono::microseconds(now)) + 1ms);
    slots.add(slot);
    throw std::runtime_error("a failure ends only this run");
  });
  scheduler.start();
  ASSERT_TRUE(gate.holds(1));
  ASSERT_TRUE(slots.reaches(slots.all().size() + 5));
  EXPECT_EQ(gate.arrived, 1);
  for (const Instant slot : slots.all()) EXPECT_EQ(slot.time_since_epoch() % 10ms, 0us);
  EXPECT_TRUE(logged("the batch short failed: a failure ends only this run"));
}

TEST_F(SchedulerTest, ExecuteThreadsLimitsTheBatchesAndZeroDoesNot) {
  for (const size_t limit : {3, 0}) {
    Gate gate;
    Scheduler scheduler(pool, {.execute_threads = limit, .heartbeat_interval = 20ms, .drain_timeout = 0s});
    for (int i = 0; i < 15; ++i) scheduler.add(std::to_string(i), Schedule::every(5ms), [&] { gate.pass(); });
    scheduler.start();
    const size_t expected = limit == 0 ? 15 : limit;
    ASSERT_TRUE(gate.holds(expected));
    ASSERT_TRUE(is_renewed("eleventh_batches", "stale_at"));
    EXPECT_EQ(gate.arrived, expected);
  }
}

TEST_F(SchedulerTest, SlotsThatPassDuringARunAreNotCaughtUp) {
  Seen<Instant> slots;
  Scheduler scheduler(pool);
  scheduler.add("slow", Schedule::every(5ms), [&](Instant slot) {
    slots.add(slot);
    this_thread::sleep_for(50ms);
  });
  scheduler.start();
  ASSERT_TRUE(slots.reaches(2));
  EXPECT_GE(slots.all()[1] - slots.all()[0], 50ms);
}

TEST_F(SchedulerTest, AnExhaustedPoolSilencesNeitherTheClockNorTheHeartbeat) {
  Gate gate;
  Pool small({.url = database().url(), .size = 1});
  std::list<Scheduler> schedulers;
  for (int i = 0; i < 2; ++i) {
    schedulers.emplace_back(small, SchedulerOptions{.heartbeat_interval = 20ms, .drain_timeout = 0s})
        .add("long", Schedule::every(5ms), [&] { gate.pass(); });
  }
  const Transaction exhausting = small.begin();
  for (Scheduler& scheduler : schedulers) scheduler.start();
  ASSERT_TRUE(gate.holds(1));
  for (int beat = 0; beat < 3; ++beat) ASSERT_TRUE(is_renewed("eleventh_batches", "stale_at"));
  EXPECT_EQ(gate.arrived, 1);
}

TEST_F(SchedulerTest, ARunThatAnotherProcessReplacedIsCancelled) {
  Gate gate;
  Event cancelled;
  Scheduler scheduler(pool, {.heartbeat_interval = 10ms, .drain_timeout = 0s});
  scheduler.add("long", Schedule::every(5ms), [&] {
    Context::current().on_close([&] { cancelled.set(); });
    gate.pass();
  });
  scheduler.start();
  ASSERT_TRUE(gate.holds(1));
  pool.query("update eleventh_batches set run = 7");
  ASSERT_TRUE(cancelled.wait_for(kPatience));
  scheduler.stop();
  EXPECT_EQ(pool.query("select run from eleventh_batches").one().get<int>(0), 7);
}

TEST_F(SchedulerTest, ShutdownLetsABatchFinishWithThePool) {
  Shutdown shutdown;
  Gate gate;
  std::atomic<size_t> finished = 0;
  Pool own({.url = database().url(), .shutdown = &shutdown});
  Scheduler scheduler(own, {.shutdown = &shutdown});
  scheduler.add("batch", Schedule::every(5ms), [&] {
    gate.pass();
    this_thread::sleep_for(30ms);
    finished += own.query("select 1").size();
  });
  scheduler.start();
  ASSERT_TRUE(gate.holds(1));
  shutdown.add("opener", [&] { gate.open.set(); });
  EXPECT_TRUE(shutdown.run().empty());
  EXPECT_EQ(finished, gate.arrived);
  EXPECT_TRUE(becomes_true("select run is null from eleventh_batches"));
}

TEST_F(SchedulerTest, CronFollowsTheDatabasesClockInTheSchedulersOwnZone) {
  // Shadows the function, so that the database's clock shows 02:29:59 in Kathmandu, years from now.
  pool.script(
      "create function clock_timestamp() returns timestamptz return timestamptz '2040-06-01 20:44:59+00'");
  Pool shifted({.url = database().url() + "?options=-c%20search_path%3Dpublic,pg_catalog"});
  Seen<Instant> slots;
  Scheduler scheduler(shifted, {.time_zone = "Asia/Kathmandu"});
  scheduler.add("nightly", Schedule::cron("30 2 * * *"), [&](Instant slot) { slots.add(slot); });
  scheduler.start();
  ASSERT_TRUE(slots.reaches(1));
  EXPECT_EQ(slots.all()[0], std::chrono::sys_days(2040y / 6 / 1) + 20h + 45min);
}

TEST_F(SchedulerTest, MistakesAreNamed) {
  EXPECT_THAT([&] { Scheduler(pool, {.time_zone = "Mars"}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("'Mars'")));
  EXPECT_THROW(Scheduler(pool, {.heartbeat_interval = 10s}), std::invalid_argument);
  Scheduler scheduler(pool);
  scheduler.add("a", Schedule::every(1h), [] {});
  EXPECT_THROW(scheduler.add("a", Schedule::every(1h), [] {}), std::logic_error);
  scheduler.start();
  EXPECT_THROW(scheduler.add("b", Schedule::every(1h), [] {}), std::logic_error);
}

}  // namespace
}  // namespace eleventh
