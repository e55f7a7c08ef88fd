// Whether everything comes back: slots, permits, the lock, threads and rows, no more and no fewer.

#include <fmt/format.h>

#include <algorithm>

#include "conformance/profiles/workload/statements.h"
#include "conformance/profiles/workload/workload.h"

namespace eleventh::conformance::workload {
namespace {

constexpr std::string_view kAuditGate = "audit";

std::string audit_route(Resource resource) { return fmt::format("audit{}", static_cast<int>(resource)); }

Blame blame_excess(Resource resource) {
  switch (resource) {
    case Resource::kLock:
      return {{"THREAD-2"}};
    case Resource::kPermit:
      return {{"CAP-4"}};
    case Resource::kManager:
      return {{"CAP-1"}};
    default:
      return {{"POOL-1", "POOL-5", "POOL-3"}};
  }
}

struct UsersHold {
  const User* user;
  const Hold* hold;

  bool covers(Position from, Position to) const { return hold->from <= from && to <= hold->to; }
};

}  // namespace

Objects Workload::audit_items() {
  Objects routes;
  for (const auto resource : used_) {
    Objects body{wait_at(kAuditGate)};
    if (resource == Resource::kPool) {
      body.insert(body.begin(), pool::sql("write0", *statement_text("write", settings_.table)));
      if (settings_.inspects_sessions)
        body.insert(body.begin(), pool::sql("inspect0", *statement_text("inspect", {})));
    }
    auto held = step("held", std::move(body));
    routes.push_back(route(audit_route(resource),
                           {resource == Resource::kPool ? pool::transaction(std::move(held), /*commit=*/true)
                            : resource == Resource::kLock   ? around("lock", std::move(held))
                            : resource == Resource::kPermit ? around("permit", std::move(held))
                                                            : around("submit", std::move(held))}));
  }
  return routes;
}

int Workload::holders(Resource resource) const {
  int count = 0;
  for (const auto* user : present_) {
    for (const auto& hold : user->state.holds) count += hold.resource == resource && hold.open ? 1 : 0;
  }
  return count;
}

int Workload::waiters(Resource resource, bool only_brief) const {
  int count = 0;
  for (const auto* user : present_) {
    for (const auto& wait : user->state.waits)
      count += wait.resource == resource && (wait.brief || !only_brief) ? 1 : 0;
  }
  return count;
}

Blame Workload::blame_lost_slot(Resource resource) const {
  if (resource == Resource::kManager) return {met_.contains("CAP-3") ? RuleIds{"CAP-3"} : RuleIds{}, "CAP-1"};
  if (resource != Resource::kPool) return blame_excess(resource);
  Blame blame{{}, {}, "lost"};
  for (const auto* rule : {"POOL-7", "POOL-8", "POOL-6", "TX-3", "POOL-3", "POOL-2"}) {
    if (met_.contains(rule)) blame.suspects.emplace_back(rule);
  }
  blame.suspects.insert(blame.suspects.end(), {"POOL-5", "POOL-4"});
  return blame;
}

void Workload::audit() {
  audit_threads();
  audit_slots();
  audit_rows();
}

// One more user than there are free slots asks for one. The model judges them like any others.
void Workload::audit_slots() {
  const auto started = Clock::now();
  for (bool again = true; again;) {
    Users probes;
    for (const auto resource : used_) {
      const int count = waiters(resource) > 0 ? 0 : settings_.slots(resource) - holders(resource) + 1;
      std::ranges::copy(arrive({{"kept", true}}, count, "/" + audit_route(resource)),
                        std::back_inserter(probes));
    }
    settle();
    // For one that is let in too many to show itself.
    deployment_->watch(trial_.timing().quiet() / 8);
    settle();
    // With a timeout, a lost slot leaves nobody waiting.
    again =
        settings_.acquire_timeout > Duration::zero() && used_.contains(Resource::kPool) &&
        holders(Resource::kPool) < settings_.size &&
        std::ranges::any_of(probes, [](const User* probe) { return probe->state.met.contains("POOL-6"); });
    if (again && !settings_.slow_logins && since(started) > trial_.timing().haste() * 3)
      throw TimeoutTooShort();
    if (again && settings_.slow_logins && since(started) > trial_.patience()) {
      trial_.timed_out();
      fail(blame_lost_slot(Resource::kPool), fmt::format("new users can hold all {} slots", settings_.size),
           "they time out");
    }
    for (auto* probe : probes) {
      if (probe->retired) continue;
      probe->stimuli.opened.emplace(kAuditGate, now());
      deployment_->open(probe->id(), kAuditGate);
      replay(*probe);
    }
    settle();
  }
}

void Workload::audit_threads() {
  if (!steps_.contains("threads")) return;
  std::string threads;
  const auto due = [&] { return std::to_string(holders(Resource::kManager) + waiters(Resource::kManager)); };
  bool answered = true;
  const bool exist = trial_.eventually([&] {
    const auto id = arrive({{"kept", true}}, 1, "/threads").front()->id();
    settle();
    const auto* count = deployment_->find(id, "value", "threads");
    answered = count != nullptr;
    return !answered || (threads = count->value) == due();
  });
  if (!exist) fail({{"CAP-2"}}, fmt::format("the manager has {} threads", due()), "it has " + threads);
  if (answered && waiters(Resource::kManager) > 0) trial_.exercised("CAP-2");
}

void Workload::audit_rows() {
  using Fate = Writes::Fate;
  if (!used_.contains(Resource::kPool)) return;
  int connections = 0;
  if (!trial_.eventually([&] { return (connections = fixture_->connections()) <= settings_.size; })) {
    fail({{"POOL-1"}}, fmt::format("at most {} connections", settings_.size),
         fmt::format("the database has {}", connections));
  }
  const auto column = fixture_->database.query("SELECT id FROM " + settings_.table);
  std::set<std::string> stored(column.begin(), column.end());
  std::set<std::string> transactions;
  int unknown_rows = 0;
  for (const auto& user : users_) {
    const bool stands_still = user.state.stands_still && !user.stimuli.told_to_stop;
    unknown_rows += user.state.unknown_rows;
    for (const auto& writes : user.state.writes) {
      if (!writes.rows.empty() && !transactions.insert(writes.transaction).second)
        fail({{"POOL-8", "POOL-3", "POOL-2"}}, user.id() + " writes in a transaction of its own",
             "it is another's");
      for (const auto& row : writes.rows) {
        const bool is_stored = stored.erase(row) > 0;
        if (writes.fate == Fate::kCommitted && !is_stored)
          fail(writes.blame, fmt::format("what {} has committed is stored", user.id()), "it is not");
        if (is_stored && (writes.fate == Fate::kRolledBack || (writes.fate == Fate::kOpen && stands_still)))
          fail(writes.blame, fmt::format("what {} has not committed is not stored", user.id()), "it is");
        trial_.exercised("TX-1");
      }
    }
  }
  if (present_.empty() && std::ssize(stored) > unknown_rows)
    fail({{"POOL-8", "TX-1"}}, "each statement is carried out once", "there are rows that none has reported");
}

// Holders enter after they have got a slot and leave before they give it back, so the trace never overstates
// them.
void Workload::judge_slots(Resource resource) {
  const int slots = settings_.slots(resource);
  std::vector<UsersHold> holds;
  for (const auto& user : users_) {
    for (const auto& hold : user.state.holds) {
      if (hold.resource == resource && hold.from <= hold.to) holds.push_back({&user, &hold});
    }
  }
  const auto require_room = [&](const User& user, const Hold* own, const Borrow& use) {
    int others = 0;
    for (const auto& other : holds) {
      if (other.hold == own || !other.covers(use.from, use.to)) continue;
      ++others;
      if (!use.backend.empty() && other.hold->backend == use.backend)
        fail({{"POOL-3"}}, other.user->id() + " has its connection to itself",
             user.id() + " is given the same");
    }
    if (others >= slots) {
      fail(blame_excess(resource),
           fmt::format("{} waits, as all {} slots of {} are taken", user.id(), slots, name_of(resource)),
           "it gets one");
    }
  };
  for (const auto& [user, hold] : holds) require_room(*user, hold, {hold->from, hold->from, hold->backend});
  for (const auto& user : users_) {
    if (resource != Resource::kPool) return;
    for (const auto& borrow : user.state.borrows) require_room(user, nullptr, borrow);
  }
}

void Workload::judge_record() {
  static const std::map<Resource, RuleIds> kRules{{Resource::kLock, {"THREAD-2"}},
                                                  {Resource::kPermit, {"CAP-4"}},
                                                  {Resource::kManager, {"CAP-1"}},
                                                  {Resource::kPool, {"POOL-1", "POOL-4", "POOL-5"}}};
  for (const auto resource : used_) judge_slots(resource);
  for (const auto& user : users_) {
    if (user.retired) judge_stages(user);
  }
  if (!present_.empty()) return;
  for (const auto resource : used_) {
    for (const auto rule : kRules.at(resource)) trial_.exercised(rule);
  }
  for (const auto rule : met_) trial_.exercised(rule);
}

}  // namespace eleventh::conformance::workload
