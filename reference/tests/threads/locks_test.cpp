#include <atomic>

#include "eleventh/threads/condition_variable.h"
#include "eleventh/threads/task_group.h"
#include "eleventh/threads/thread_manager.h"
#include "reference/tests/support.h"

namespace eleventh {
namespace {

using Locks = OnCarriers;
RUN_ON_CARRIERS(Locks);

TEST_P(Locks, AWaitWithoutEndTakesNoCpuTime) {
  const auto cpu_time = [] {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
  };
  constexpr auto kWait = 200ms;
  const auto before = cpu_time();
  on_virtual_thread([&] { this_thread::sleep_for(kWait); });
  EXPECT_LT(cpu_time() - before, kWait / 4);
}

TEST_P(Locks, AMutexExcludesVirtualAndPlatformThreadsAndIsReentrant) {
  Mutex mutex;
  int total = 0;
  const auto add_hundred = [&] {
    for (int i = 0; i < 100; ++i) {
      const std::lock_guard outer(mutex);
      const int seen = total;
      {
        const std::lock_guard inner(mutex);
      }
      this_thread::yield();
      total = seen + 1;
    }
  };
  TaskGroup group;
  for (int i = 0; i < 9; ++i) group.spawn(add_hundred);
  add_hundred();
  group.join();
  EXPECT_EQ(total, 1000);
}

TEST_P(Locks, OnlyTheOwnerMayUnlock) {
  Mutex mutex;
  const std::lock_guard lock(mutex);
  on_virtual_thread([&] {
    EXPECT_FALSE(mutex.try_lock());
    EXPECT_THROW(mutex.unlock(), std::logic_error);
  });
}

TEST_P(Locks, AConditionReleasesEveryLevelAndRetakesThemEvenWhenCancelled) {
  Mutex mutex;
  ConditionVariable changed;
  int step = 0;
  VirtualThread waiter([&] {
    const std::lock_guard outer(mutex);
    std::unique_lock inner(mutex);
    EXPECT_FALSE(changed.wait_for(inner, 1ms, [] { return false; }));
    step = 1;
    changed.notify_all();
    EXPECT_THROW(changed.wait(inner, [] { return false; }), Cancelled);
    step = 2;
  });
  {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return step == 1; });
  }
  waiter.cancel();
  waiter.join();
  EXPECT_EQ(step, 2);
}

TEST_P(Locks, PermitsGoOutInArrivalOrder) {
  Semaphore semaphore(0);
  Journal journal;
  TaskGroup group;
  for (size_t i = 1; i <= 4; ++i) {
    group.spawn([&, i] {
      const Permit permit(semaphore);
      journal.add(std::to_string(i));
    });
    ASSERT_TRUE(eventually([&] { return semaphore.waiting() == i; }));
  }
  semaphore.release();
  group.join();
  EXPECT_EQ(journal.text(), "1 2 3 4");
}

TEST_P(Locks, NoPermitIsLostToATimeoutThatRacesARelease) {
  Semaphore semaphore(3);
  std::atomic<int> inside = 0;
  TaskGroup group;
  for (int i = 0; i < 40; ++i) {
    group.spawn([&] {
      for (int attempt = 0; attempt < 50; ++attempt) {
        if (!semaphore.try_acquire_for(100us)) continue;
        EXPECT_LE(++inside, 3);
        this_thread::sleep_for(100us);
        --inside;
        semaphore.release();
      }
    });
  }
  group.join();
  EXPECT_EQ(semaphore.available(), 3);
}

TEST_P(Locks, AManagerStartsEveryThreadAndRunsN) {
  const CapturedLog log;
  Event gate;
  std::atomic<int> ran = 0;
  VirtualThreadManager manager(3);
  for (int i = 0; i < 10; ++i) {
    manager.submit([&] {
      gate.wait();
      ++ran;
      throw std::runtime_error("permit back");
    });
  }
  ASSERT_TRUE(eventually([&] { return manager.waiting() == 7; }));
  EXPECT_EQ(manager.running(), 3);
  EXPECT_EQ(Runtime::live_threads(), 10);
  gate.set();
  manager.wait_idle();
  EXPECT_EQ(ran, 10);
  EXPECT_EQ(manager.running(), 0);
}

}  // namespace
}  // namespace eleventh
