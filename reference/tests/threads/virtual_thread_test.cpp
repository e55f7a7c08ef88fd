#include <atomic>
#include <random>
#include <set>
#include <thread>

#include "eleventh/threads/offload.h"
#include "eleventh/threads/scoped_value.h"
#include "eleventh/threads/task_group.h"
#include "eleventh/threads/thread_local.h"
#include "reference/tests/support.h"

namespace eleventh {
namespace {

using Threads = OnCarriers;
RUN_ON_CARRIERS(Threads);

void wait_until_cancelled() { this_thread::sleep_for(kForever); }

TEST_P(Threads, JoinRethrowsAndAnUnjoinedFailureIsLogged) {
  const CapturedLog log;
  EXPECT_THAT([] { on_virtual_thread([] { throw std::runtime_error("joined"); }); },
              ThrowsMessage<std::runtime_error>("joined"));
  spawn("orphan", [] { throw std::runtime_error("lost"); });
  EXPECT_TRUE(log.gets("'orphan' failed: lost"));
  EXPECT_THAT(log.text(), Not(HasSubstr("joined")));
}

TEST_P(Threads, AreSpreadOverTheCarriersAndStayOnOne) {
  std::vector<pid_t> carriers(30);
  {
    TaskGroup group;
    for (pid_t& carrier : carriers) {
      group.spawn([&] {
        carrier = gettid();
        this_thread::sleep_for(1ms);
        EXPECT_EQ(gettid(), carrier);
      });
    }
  }
  EXPECT_EQ(std::set(carriers.begin(), carriers.end()).size(), GetParam());
}

TEST_P(Threads, NoSleepEndsEarlyOrNeverAmongManyThatAreCutShort) {
  std::mt19937 random(11);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  TaskGroup group;
  for (int i = 0; i < 200; ++i) {
    group.spawn([nap = 1us * (random() % 20'000), longer = 1s * (1000 + random() % 1000)] {
      Event woken;
      const VirtualThread waker([&] { woken.set(); });
      EXPECT_TRUE(woken.wait_for(longer));
      const Deadline due = deadline_after(nap);
      this_thread::sleep_until(due);
      EXPECT_GE(Clock::now(), due);
    });
  }
}

TEST_P(Threads, AHandlerKeepsItsExceptionAcrossParking) {
  TaskGroup group;
  for (int i = 0; i < 50; ++i) {
    group.spawn([own = std::to_string(i)] {
      try {
        throw std::runtime_error(own);
      } catch (const std::exception& caught) {
        this_thread::sleep_for(2ms);
        EXPECT_EQ(describe(), own);
        EXPECT_EQ(caught.what(), own);
      }
      EXPECT_EQ(std::current_exception(), nullptr);
    });
  }
}

TEST(Threads, ParkingWhileUnwindingIsInvisibleToOthers) {
  const Runtime runtime({.carriers = 1});
  struct ParksWhenDestroyed {
    ~ParksWhenDestroyed() {
      unwinding.set();
      resume.wait();
      EXPECT_EQ(std::uncaught_exceptions(), 1);
    }
    Event& unwinding;
    Event& resume;
  };
  Event unwinding;
  Event resume;
  VirtualThread thrower([&] {
    const ParksWhenDestroyed guard{unwinding, resume};
    throw std::runtime_error("thrown");
  });
  unwinding.wait();
  thrower.cancel();  // Must not throw inside the destructor.
  on_virtual_thread([] { EXPECT_EQ(std::uncaught_exceptions(), 0); });
  resume.set();
  EXPECT_THROW(thrower.join(), std::runtime_error);
}

TEST_P(Threads, AShieldHoldsCancellationBack) {
  Event cancelled;
  Journal journal;
  VirtualThread thread([&] {
    {
      const CancelShield shield;
      cancelled.wait();
      this_thread::sleep_for(1ms);
      journal.add("shielded");
    }
    wait_until_cancelled();
    journal.add("after");
  });
  thread.cancel();
  cancelled.set();
  thread.join();
  EXPECT_EQ(journal.text(), "shielded");
}

TEST_P(Threads, ScopedValuesNestAndReachTasksAndOffloadedWorkOnly) {
  static const ScopedValue<int> depth;
  on_virtual_thread([] {
    {
      const auto outer = depth.bind(1);
      {
        const auto inner = depth.bind(2);
        EXPECT_EQ(offload([] { return *depth.get(); }), 2);
      }
      TaskGroup().spawn([] { EXPECT_EQ(*depth.get(), 1); });
      on_virtual_thread([] { EXPECT_EQ(depth.get(), nullptr); });
    }
    EXPECT_EQ(depth.get(), nullptr);
  });
}

TEST_P(Threads, AThreadLocalIsItsThreadsAloneAndEndsWithIt) {
  const ThreadLocal<std::shared_ptr<int>> local;
  const auto shared = std::make_shared<int>();
  on_virtual_thread([&] {
    local.get() = shared;
    on_virtual_thread([&] { EXPECT_EQ(local.get(), nullptr); });
    EXPECT_EQ(local.get(), shared);
  });
  EXPECT_EQ(shared.use_count(), 1);
}

TEST_P(Threads, OffloadedWorkLeavesTheCarrierFreeAndHandsBackItsFailure) {
  std::atomic<int> step = 0;
  VirtualThread caller([&] {
    offload([&] {
      step = 1;
      while (step != 2) std::this_thread::yield();
      throw std::out_of_range("foreign");
    });
  });
  ASSERT_TRUE(eventually([&] { return step == 1; }));
  on_virtual_thread([&] { step = 2; });
  EXPECT_THROW(caller.join(), std::out_of_range);
}

TEST_P(Threads, AGroupHandsBackEachResultOrFailure) {
  TaskGroup group;
  auto& number = group.spawn([owned = std::make_unique<int>(7)] { return *owned; });
  auto& failure = group.spawn([]() -> int { throw std::out_of_range("no"); });
  EXPECT_TRUE(group.join());
  EXPECT_EQ(number.get(), 7);
  EXPECT_THROW(failure.get(), std::out_of_range);
}

TEST_P(Threads, AGroupCancelsAtItsTimeout) {
  TaskGroup group({.timeout = 5ms});
  auto& endless = group.spawn(wait_until_cancelled);
  group.join();
  EXPECT_THROW(endless.get(), Cancelled);
  EXPECT_FALSE(group.join());
}

TEST_P(Threads, AGroupCanCancelAtTheFirstFailure) {
  TaskGroup group({.cancel_on_failure = true});
  auto& endless = group.spawn(wait_until_cancelled);
  group.spawn([] { throw std::runtime_error("first"); });
  EXPECT_TRUE(group.join());
  EXPECT_THROW(endless.get(), Cancelled);
}

TEST_P(Threads, CancellingTheOwnerEndsItsTasksFirst) {
  Journal journal;
  VirtualThread owner([&] {
    TaskGroup group;
    group.spawn([&] {
      EXPECT_THROW(wait_until_cancelled(), Cancelled);
      journal.add("task");
    });
    EXPECT_THROW(group.join(), Cancelled);
    journal.add("owner");
  });
  owner.cancel();
  owner.join();
  EXPECT_EQ(journal.text(), "task owner");
}

TEST_P(Threads, AGroupLogsOnlyTheFailuresThatNobodyLookedAt) {
  const CapturedLog log;
  {
    TaskGroup group;
    group.spawn([] { throw std::runtime_error("unseen"); });
    auto& handled = group.spawn([] { throw std::runtime_error("handled"); });
    group.join();
    EXPECT_FALSE(handled.ok());
  }
  EXPECT_EQ(log.text(), "a task of a group failed: unseen");
}

}  // namespace
}  // namespace eleventh
