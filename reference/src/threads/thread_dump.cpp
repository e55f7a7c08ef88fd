#include "eleventh/threads/thread_dump.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "eleventh/threads/offload.h"
#include "threads/carrier_group.h"
#include "threads/pinning.h"
#include "threads/stack_trace.h"
#include "threads/unfinished_threads.h"

namespace eleventh {
namespace {

using namespace std::chrono_literals;
using Group = std::vector<const ThreadInfo*>;

constexpr size_t kLongestSummary = 30;

std::string state_of(const ThreadInfo& thread) {
  std::string text = thread.name.empty() ? "(unnamed)" : thread.name;
  if (!thread.activity.empty()) text += " " + thread.activity;
  text += ": ";
  if (thread.connections_held > 0) {
    text += fmt::format("holds {} database connection{}, ", thread.connections_held,
                        thread.connections_held > 1 ? "s" : "");
  }
  return text + (thread.waits_for.empty() ? "ready to run" : "waits for " + thread.waits_for);
}

// The largest group first.
template <class KeyOf>
std::vector<Group> group_by(const std::vector<ThreadInfo>& threads, KeyOf key_of) {
  std::map<decltype(key_of(threads.front())), Group> by_key;
  for (const ThreadInfo& thread : threads) by_key[key_of(thread)].push_back(&thread);
  std::vector<Group> groups;
  groups.reserve(by_key.size());
  for (auto& entry : by_key) groups.push_back(std::move(entry.second));
  std::ranges::stable_sort(groups, std::greater(), &Group::size);
  return groups;
}

std::string format_summary(const ThreadSnapshot& snapshot) {
  std::string text;
  if (snapshot.stuck_carriers > 0) {
    text += fmt::format("{} pinned carriers did not answer, so their threads are missing\n",
                        snapshot.stuck_carriers);
  }
  std::vector<Group> states = group_by(snapshot.threads, state_of);
  states.resize(std::min(states.size(), kLongestSummary));
  for (const Group& group : states) {
    const Duration longest = std::ranges::max(group, {}, &ThreadInfo::waited)->waited;
    text +=
        fmt::format("{:>6} x {} (up to {:.1f} s)\n", group.size(), state_of(*group[0]), to_seconds(longest));
  }
  return text;
}

std::string format_dump(const ThreadSnapshot& snapshot) {
  std::string text =
      fmt::format("thread dump: {} virtual threads\n{}", snapshot.threads.size(), format_summary(snapshot));
  for (const Group& group :
       group_by(snapshot.threads, [](const ThreadInfo& thread) { return thread.stack; })) {
    text += '\n';
    for (const ThreadInfo* thread : group) {
      text += fmt::format("#{} {}, since {:.1f} s ago\n", thread->id, state_of(*thread),
                          to_seconds(thread->waited));
    }
    text += detail::format_stack(group[0]->stack);
  }
  return text;
}

ThreadSnapshot take_snapshot(bool with_stacks, Duration patience) {
  // Shared with the carrier, which may answer long after we have given up.
  struct Answer {
    Event began;
    Event ended;
    std::vector<ThreadInfo> threads;
  };
  std::vector<std::shared_ptr<Answer>> answers;
  for (const auto& carrier : detail::CarrierGroup::running().carriers()) {
    carrier->post(
        [answer = answers.emplace_back(std::make_shared<Answer>()), asked = carrier.get(), with_stacks] {
          answer->began.set();
          answer->threads = asked->describe_threads(with_stacks);
          answer->ended.set();
        });
  }
  ThreadSnapshot snapshot;
  const Deadline deadline = deadline_after(patience);
  for (const auto& answer : answers) {
    if (answer->began.wait_until(deadline)) {
      answer->ended.wait();
      std::ranges::move(answer->threads, std::back_inserter(snapshot.threads));
    } else {
      ++snapshot.stuck_carriers;
    }
  }
  return snapshot;
}

}  // namespace

ThreadSnapshot snapshot_threads(bool with_stacks) { return take_snapshot(with_stacks, 2s); }

std::string detail::describe_unfinished_threads(Duration patience) {
  const std::lock_guard lock(CarrierGroup::lifetime);
  if (!CarrierGroup::is_running()) return "";
  std::string text = format_summary(take_snapshot(false, patience));
  for (const auto& carrier : CarrierGroup::running().carriers()) {
    const uint64_t turn = carrier->turn();
    if (turn % 2 == 0) continue;
    if (const auto pinning = sample_pinning(*carrier, turn, patience))
      text += pinning->who + " is pinning its carrier\n";
  }
  return text;
}

std::string thread_dump() {
  const ThreadSnapshot snapshot = snapshot_threads(true);
  return offload([&] { return format_dump(snapshot); });
}

}  // namespace eleventh
