#include <sys/mman.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>

#include "eleventh/threads/semaphore.h"
#include "eleventh/threads/thread_dump.h"
#include "reference/src/threads/stack_pool.h"
#include "reference/tests/support.h"
#include "support/scratch_folder.h"

namespace eleventh {
namespace {

[[gnu::noinline]] void block_the_carrier(std::mutex& mutex) { const std::lock_guard lock(mutex); }
[[gnu::noinline]] void wait_for_a_permit(Semaphore& semaphore) { semaphore.acquire(); }

[[gnu::noinline]] size_t recurse(size_t depth) {
  const volatile char frame[512] = {1};
  return depth == 0 ? 0 : recurse(depth - 1) + frame[0];
}

TEST(Watchdog, NamesAThreadThatPinsItsCarrierWithItsStack) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer holds signals back while a thread blocks";
#endif
  const CapturedLog log;
  const Runtime runtime({.carriers = 1, .pinning_threshold = 100ms});
  std::mutex mutex;
  std::unique_lock lock(mutex);
  const VirtualThread culprit("culprit", [&] { block_the_carrier(mutex); });
  EXPECT_TRUE(log.gets("'culprit' has pinned its carrier"));
  EXPECT_EQ(snapshot_threads().stuck_carriers, 1);
  lock.unlock();
  EXPECT_THAT(log.text(), HasSubstr("block_the_carrier"));
}

TEST(ThreadDump, GroupsThreadsAndComesOnASignal) {
  const CapturedLog log;
  const Runtime runtime({.carriers = 2});
  Semaphore semaphore(0);
  for (int i = 0; i < 4; ++i) spawn("waiter", [&] { wait_for_a_permit(semaphore); });
  ASSERT_TRUE(eventually([&] { return semaphore.waiting() == 4; }));
  raise(SIGQUIT);
  EXPECT_TRUE(log.gets("4 x waiter: waits for a permit"));
  EXPECT_THAT(log.text(), HasSubstr("wait_for_a_permit"));
  for (int i = 0; i < 4; ++i) semaphore.release();
  ASSERT_TRUE(eventually([] { return Runtime::live_threads() == 0; }));
}

TEST(StackDeathTest, AnOverflowNamesItsThread) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(VirtualThread("too deep", [] { recurse(1'000'000); }).join(),
               "stack overflow in virtual thread 'too deep'");
}

TEST(StackPool, RunningOutOfMappingsNamesTheSysctl) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "the sanitizers need mappings of their own";
#endif
  size_t limit = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  if (limit > 2'000'000) GTEST_SKIP() << "vm.max_map_count is too high to reach";
  detail::StackPool pool(64UL << 10, 0, detail::Guard::mprotect);
  const auto reserve_too_many = [&] {
    for (size_t i = 0; i < limit; ++i) pool.reserve();
  };
  EXPECT_THAT(reserve_too_many, ThrowsMessage<std::system_error>(HasSubstr("vm.max_map_count")));
  EXPECT_GT(pool.reserved(), limit / 4);
}

TEST(StackPool, FreesTheMemoryOfStacksThatStayUnused) {
  detail::StackPool pool(64UL << 10, 0);
  pool.reserve();
  char* stack = pool.take();
  const auto resident = [&] {
    unsigned char state = 0;
    mincore(stack, detail::page_size(), &state);
    return (state & 1U) != 0;
  };
  EXPECT_FALSE(resident());
  *stack = 1;
  pool.give(stack);
  pool.trim();
  EXPECT_TRUE(resident());
  pool.trim();
  EXPECT_FALSE(resident());
  unsigned char state = 0;
  EXPECT_EQ(mincore(stack, detail::page_size(), &state), 0);
  pool.unreserve();
  pool.trim();
  EXPECT_NE(mincore(stack, detail::page_size(), &state), 0) << "the arena is still mapped";
}

size_t cpus_with(const std::vector<std::pair<std::string, std::string>>& files) {
  const support::ScratchFolder root;
  for (const auto& [name, content] : files) {
    create_directories((root.path() / name).parent_path());
    root.write(name, content);
  }
  return available_cpus(root.path());
}

TEST(AvailableCpus, FollowsTheTightestQuotaOfEitherCgroupVersion) {
  const size_t all = cpus_with({});
  const std::pair<std::string, std::string> member{"proc/self/cgroup", "0::/pod/app\n"};
  EXPECT_EQ(cpus_with({member, {"sys/fs/cgroup/pod/app/cpu.max", "max 100000\n"}}), all);
  EXPECT_EQ(cpus_with({member, {"sys/fs/cgroup/pod/cpu.max", "50000 100000\n"}}), 1);
  EXPECT_EQ(cpus_with({member, {"sys/fs/cgroup/cpu.max", "150000 100000\n"}}), std::min<size_t>(all, 2));
  EXPECT_EQ(cpus_with({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1\n"},
                       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n"},
                       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}),
            1);
}

TEST(Log, TextCannotForgeAnEntryOrDriveTheTerminal) {
  const CapturedLog captured;
  log(LogLevel::info, "a\r\n[forged]\x1b[2J\xc2\x9b é");
  EXPECT_EQ(captured.text(), "a\\x0d\n    [forged]\\x1b[2J\\x9b é");
}

TEST(Durations, NeedAUnitUnlessZero) {
  EXPECT_EQ(parse_duration("1.5s"), 1500ms);
  EXPECT_EQ(parse_duration("250 MS"), 250ms);
  EXPECT_EQ(parse_duration("0"), 0s);
  for (const char* bad : {"", "30", "-1s", "s", "nans", "1e30h", "5 fortnights"}) {
    EXPECT_THROW(parse_duration(bad), std::invalid_argument) << bad;
  }
}

}  // namespace
}  // namespace eleventh
