// A pool under load, on a simulated clock.

#include "reference/src/threads/serving_order.h"

#include <deque>

#include "reference/tests/support.h"

namespace eleventh {
namespace {

constexpr Duration kWork = 50ms;
constexpr int kNoticedEveryMs = 50;  // That a client has left.
constexpr int kSlots = 10;
constexpr int kCapacity = 200;  // A second.

struct Client {
  Deadline came;
  Duration patience;
};

struct Tally {
  int succeeded = 0;
  Duration longest_wait_served{};
};

// `arrivals` gives the patience of each client that comes in a millisecond.
Tally simulate(int seconds, const std::function<std::vector<Duration>(int millisecond)>& arrivals) {
  detail::ServingOrder order;
  std::deque<Client> line;
  std::array<Deadline, kSlots> free_at{};
  Tally tally;
  for (int millisecond = 0; millisecond < seconds * 1000; ++millisecond) {
    const Deadline now = Deadline() + 1ms * millisecond;
    for (const Duration patience : arrivals(millisecond)) line.push_back({now, patience});
    if (millisecond % kNoticedEveryMs == 0)
      std::erase_if(line, [&](const Client& client) {
        const bool leaves = now - client.came >= client.patience;
        if (leaves) order.note_gave_up(now - client.came, now);
        return leaves;
      });
    for (Deadline& slot : free_at) {
      if (slot > now || line.empty()) continue;
      const auto next = order.newest_first(now - line.front().came, now) ? line.end() - 1 : line.begin();
      slot = now + kWork;
      if (slot - next->came <= next->patience) ++tally.succeeded;
      tally.longest_wait_served = std::max(tally.longest_wait_served, now - next->came);
      line.erase(next);
    }
  }
  return tally;
}

std::vector<Duration> at_rate(int per_second, int millisecond, Duration patience) {
  const size_t count = (millisecond + 1) * per_second / 1000 - millisecond * per_second / 1000;
  std::vector<Duration> clients(count, patience);
  return clients;
}

TEST(ServingOrder, OverloadCostsOnlyTheExcess) {
  for (const int rate : {220, 600, 2000}) {
    for (const Duration patience : {500ms, 1000ms, 3000ms}) {
      const Tally tally = simulate(30, [&](int millisecond) { return at_rate(rate, millisecond, patience); });
      EXPECT_GE(tally.succeeded, 30 * kCapacity * 95 / 100) << rate << " " << patience / 1ms;
    }
  }
}

TEST(ServingOrder, APatientClientIsNotStarvedByImpatientOnes) {
  const Tally tally = simulate(30, [](int millisecond) {
    std::vector<Duration> clients = at_rate(600, millisecond, 1s);
    if (millisecond == 5000) clients.emplace_back(1min);
    return clients;
  });
  EXPECT_GT(tally.longest_wait_served, 1s);
  EXPECT_LT(tally.longest_wait_served, 2s);
}

TEST(ServingOrder, ABurstOfClientsWhoWaitIsServedInArrivalOrder) {
  const Tally tally = simulate(30, [](int millisecond) {
    return millisecond == 0 ? std::vector<Duration>(400, 1min) : at_rate(kCapacity, millisecond, 1min);
  });
  EXPECT_LE(tally.longest_wait_served, 2s + kWork);
}

}  // namespace
}  // namespace eleventh
