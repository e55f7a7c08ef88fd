#include <csignal>
#include <thread>

#include "eleventh/lifecycle/context.h"
#include "eleventh/lifecycle/generation.h"
#include "eleventh/lifecycle/metrics.h"
#include "eleventh/threads/task_group.h"
#include "reference/tests/support.h"

namespace eleventh {
namespace {

TEST(Context, IsCurrentInItsScopeAndItsTasks) {
  {
    Context outer("outer");
    outer.set(std::string("ada"));
    {
      const Context inner("inner");
      EXPECT_EQ(Context::current().get<std::string>(), nullptr);
    }
    TaskGroup().spawn([] { EXPECT_EQ(*Context::current().get<std::string>(), "ada"); });
  }
  EXPECT_THROW(Context::current(), std::logic_error);
}

TEST(Context, CloseTasksRunNewestFirstThroughFailureAndCancellation) {
  const CapturedLog log;
  Journal journal;
  VirtualThread thread([&] {
    Context context("work");
    context.on_close([&] {
      this_thread::sleep_for(1ms);
      journal.add("first");
    });
    context.on_close([] { throw 42; });  // NOLINT(bugprone-std-exception-baseclass)
    context.on_close([&] { journal.add("last"); });
    EXPECT_THROW(this_thread::sleep_for(kForever), Cancelled);
    context.close();
    EXPECT_TRUE(this_thread::cancelled());
  });
  thread.cancel();
  thread.join();
  EXPECT_EQ(journal.text(), "last first");
  EXPECT_THAT(log.text(), HasSubstr("a close task failed"));
}

TEST(Shutdown, StopsNewestFirstOnceAndNamesFailures) {
  const CapturedLog log;
  Journal journal;
  Shutdown shutdown;
  shutdown.add("pool", [&] { journal.add("pool"); });
  shutdown.add("worker", [] { throw std::runtime_error("stuck"); });
  {
    const ShutdownEntry gone(&shutdown, "gone", [&] { journal.add("gone"); });
  }
  shutdown.add("server", [&] { journal.add("server"); });
  EXPECT_THAT(shutdown.run(), ElementsAre("worker"));
  EXPECT_THAT(shutdown.run(), ElementsAre());
  EXPECT_EQ(journal.text(), "server pool");
}

TEST(ShutdownDeathTest, SigtermStopsThePartsAndThenTheProcessIfNobodyWaits) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto program = [] {
    Shutdown::global().add("part", [] { log(LogLevel::info, "part stopped"); });
    raise(SIGTERM);
    this_thread::sleep_for(kPatience);
  };
  EXPECT_EXIT(program(), testing::KilledBySignal(SIGTERM), "part stopped");
}

TEST(Generation, StopsOnlyItsOwnPartsAndNamesWhatWasLeftRunning) {
  const CapturedLog log;
  Journal journal;
  Event release;
  Shutdown shutdown;
  shutdown.add("older", [&] { journal.add("older"); });
  const VirtualThread older("older", [&] { release.wait(); });

  Generation generation(shutdown);
  shutdown.add("own", [&] { journal.add("own"); });
  const VirtualThread forgotten("forgotten", [&] { release.wait(); });
  std::thread platform([&] { release.wait(); });
  pthread_setname_np(platform.native_handle(), "poller");
  EXPECT_THAT(generation.stop().left_running, ElementsAre("forgotten", HasSubstr("poller")));
  EXPECT_EQ(journal.text(), "own");
  EXPECT_THAT(log.text(), HasSubstr("'forgotten'"));
  release.set();
  platform.join();
}

TEST(Metrics, SpellWhatIsNoNumberAsPrometheusDoes) {
  const MetricsSource source([](MetricsWriter& out) {
    out.gauge("ratio", "Of nothing.", -std::numeric_limits<double>::quiet_NaN());
    out.gauge("limit", "None.", std::numeric_limits<double>::infinity());
  });
  EXPECT_THAT(metrics_text(), testing::AllOf(HasSubstr("\nratio NaN\n"), HasSubstr("\nlimit +Inf\n")));
}

TEST(Metrics, AreWrittenInPrometheusFormatWithLabelsEscaped) {
  DurationHistogram times;
  times.record(3ms);
  times.record(1min);
  MetricsWriter out;
  out.counter("jobs_total", "Jobs.", 2, {{"type", "a\"b\n"}});
  out.counter("jobs_total", "Jobs.", 3, {{"type", "a\"b\n"}});
  out.histogram("wait_seconds", "Waits.", times);
  EXPECT_THAT(out.text(), HasSubstr("# TYPE jobs_total counter\njobs_total{type=\"a\\\"b\\n\"} 5\n"));
  EXPECT_THAT(out.text(),
              HasSubstr("wait_seconds_bucket{le=\"0.001\"} 0\nwait_seconds_bucket{le=\"0.005\"} 1\n"));
  EXPECT_THAT(out.text(), HasSubstr("{le=\"+Inf\"} 2\nwait_seconds_sum 60.003\nwait_seconds_count 2\n"));
}

}  // namespace
}  // namespace eleventh
