#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "conformance/base/errors.h"
#include "conformance/engine/deployment.h"
#include "conformance/profiles/properties.h"

namespace eleventh::conformance::threads {
namespace {

constexpr int kWithinAnyBacklog = 4;

void require_room_beside(Deployment& deployment, Trial& trial, int crowd, bool lock, const Blame& blame) {
  int sent = 0;
  const auto blocked = [&] {
    return lock ? deployment.count("enter", "blocked") : deployment.count("waiting");
  };
  do {
    for (const int batch = std::min(crowd, sent + kWithinAnyBacklog); sent < batch; ++sent) {
      if (!deployment.get(fmt::format("u{}", sent), "blocked").socket().open()) {
        trial.timed_out();
        trial.require(false, blame, fmt::format("request {} connects", sent + 1), "it cannot");
      }
    }
  } while (deployment.await([&] { return blocked() == sent; }) && sent < crowd);
  trial.require(blocked() == crowd, blame, fmt::format("{} requests are blocked at once", crowd),
                fmt::format("{} are, and the next does not start", blocked()));
  deployment.get("extra");
  trial.require(deployment.await("extra", "leave") != nullptr, blame, "one more request is served",
                "it does not start");
}

// With `lock`, one of the crowd waits under the lock and the others for it. A subject that fails this may be
// stuck for good, control messages and all, so the crowd gets a process of its own where that is possible.
void run_crowd(const Case& input, Trial& trial) {
  const bool lock = flag_at(input, "lock");
  const Blame blame{lock ? RuleIds{"THREAD-2"} : RuleIds{}, "THREAD-1", "held up"};
  const bool apart = trial.environment().can_launch();
  auto& subject = apart ? trial.environment().launch_alone() : trial.environment().subject();
  const auto block = lock ? around("lock", step("held", {wait_at("gate")})) : wait_at("gate");
  Deployment deployment(trial, subject, app_of({route("blocked", {block}), route("extra")}));
  if (apart) subject.set_answer_limit(trial.patience());
  try {
    require_room_beside(deployment, trial, count_at(input, "crowd", 1000), lock, blame);
  } catch (const AdapterSilent&) {
    if (!apart) throw;
    trial.timed_out();
    trial.require(false, blame, "the server goes on answering",
                  fmt::format("it stops after {} have blocked", deployment.count("enter", "blocked")));
  }
  trial.exercised(lock ? "THREAD-2" : "THREAD-1");
  if (!apart) subject.call("app", app_of({}));  // Lets the crowd go.
}

Case generate_lockstep() {
  Case made{{"users", draw::percent(12) ? draw::between(70, 140) : draw::between(2, 6)},
            {"method", draw::pick({"GET", "GET", "POST", "OPTIONS"})}};
  for (const auto& [flag, chance] : {std::pair("throws", 45),
                                     {"sends", 25},
                                     {"streams", 20},
                                     {"cancels", 30},
                                     {"misses", 15},
                                     {"leaves", 20}})
    made[flag] = draw::percent(chance);
  return made;
}

json::object app_with_a_gate_in_every_stage(const Case& input, Trial& trial) {
  const auto gated = [](std::string_view kind) { return hook(kind, kind, {wait_at(kind)}); };
  Objects work{wait_at("route")};
  if (flag_at(input, "streams") && trial.declares("sse")) {
    work.push_back(around("stream", step("stream", {wait_at("stream")})));
  } else if (flag_at(input, "sends")) {
    work.push_back(action("send", {{"status", 200}, {"body", "sent"}}));
  }
  if (flag_at(input, "throws")) work.push_back(throw_error());
  auto item = route("work", std::move(work));
  item["methods"] = {"GET", "POST", "OPTIONS"};
  if (trial.declares("executors")) {
    auto executor = step("executor", {wait_at("executor")});
    if (flag_at(input, "cancels")) executor["actions"].as_array().push_back(action("cancel"));
    executor["on_cancel"] = step("on_cancel", {wait_at("on_cancel")});
    item["executors"] = array_of({std::move(executor)});
  }
  auto first = gated("on_request");
  first["actions"].as_array().push_back(around("on_close", step("close", {wait_at("close")})));
  return trial.without_absent_features(
      app_of({first, gated("before"), gated("error"), gated("after"), gated("on_complete"), item}));
}

// Users who go through their gates together. Wherever some are blocked, the others get there too.
class Lockstep {
 public:
  Lockstep(const Case& input, Trial& trial)
      : input_(input), trial_(trial), deployment_(trial, app_with_a_gate_in_every_stage(input, trial)) {}

  void run() {
    for (int nth = 1; nth <= count_at(input_, "users", 300); ++nth) {
      const auto& user = users_.emplace_back(User{fmt::format("u{}", nth)});
      deployment_.send(user.id, text_at(input_, "method"), flag_at(input_, "misses") ? "/none" : "/work", "");
      if (nth % kWithinAnyBacklog == 0) require_all_stand();
    }
    do require_all_stand();
    while (open_gates());
  }

 private:
  struct User {
    std::string id;
    // Of its events, those up to the last gate that it has passed.
    std::size_t passed = 0;
  };

  const Event* gate_of(const User& user) const {
    const auto& events = deployment_.events_of(user.id);
    const auto found = std::ranges::find(events.begin() + static_cast<std::ptrdiff_t>(user.passed),
                                         events.end(), "waiting", &Event::kind);
    return found != events.end() ? *found : nullptr;
  }

  bool stands(const User& user) const {
    return gate_of(user) != nullptr || deployment_.find(user.id, "end") != nullptr;
  }

  // False if nobody was at one.
  bool open_gates() {
    bool any = false;
    for (auto& user : users_) {
      const auto* gate = gate_of(user);
      if (gate == nullptr) continue;
      const auto& events = deployment_.events_of(user.id);
      user.passed = static_cast<std::size_t>(std::ranges::find(events, gate) - events.begin()) + 1;
      if (flag_at(input_, "leaves") && gate->name == "route") deployment_.forget(user.id);
      deployment_.open(user.id, gate->name);
      any = true;
    }
    return any;
  }

  void require_all_stand() {
    const auto is_there = [this](const User& user) { return stands(user); };
    if (deployment_.await([&] { return std::ranges::all_of(users_, is_there); })) return;
    const auto& late = *std::ranges::find_if_not(users_, is_there);
    const auto blocked =
        std::ranges::find_if(users_, [this](const User& user) { return gate_of(user) != nullptr; });
    Trial::assume(blocked != users_.end());
    const auto expected =
        fmt::format("while {} waits in {}, the others get as far", blocked->id, gate_of(*blocked)->name);
    // One that hangs whatever the others do breaks another rule.
    Trial::assume(deployment_.await([&] {
      if (stands(late)) return true;
      open_gates();
      return false;
    }));
    trial_.require(false, {{"THREAD-1"}, {}, "held up"}, expected, late.id + " is held up");
  }

  const Case& input_;
  Trial& trial_;
  Deployment deployment_;
  std::vector<User> users_;
};

void run_lockstep(const Case& input, Trial& trial) { Lockstep(input, trial).run(); }

Case generate_group() {
  Objects tasks;
  for (int left = draw::sized(2, 24); left > 0; --left) {
    tasks.push_back({{"throws", draw::percent(30)}});
  }
  return {{"tasks", array_of(std::move(tasks))}, {"first", draw::between(1, 24)}};
}

void check_results(Deployment& deployment, Trial& trial, const std::vector<std::string>& ids) {
  const auto* joined = deployment.await("r1", "joined");
  deployment.await("r1", "end");
  for (const auto& id : ids) {
    const auto* left = deployment.find("r1", "leave", id);
    trial.require(joined != nullptr && left != nullptr && left->index < joined->index, {{"THREAD-4"}},
                  "the group is left after " + id,
                  joined != nullptr ? "it is left before" : "it is never left");
    const auto* result = deployment.find("r1", "value", id);
    const auto got = result == nullptr                   ? "nothing"
                     : flag_at(result->fields, "failed") ? "a failure"
                                                         : "the result of " + result->value;
    const auto due = left->threw ? "a failure" : "the result of " + id;
    trial.require(got == due, {{"THREAD-4"}}, fmt::format("{} hands back {}", id, due),
                  "it hands back " + got);
  }
}

void run_group(const Case& input, Trial& trial) {
  Objects tasks;
  std::vector<std::string> ids;
  for (const auto& task : list_at(input, "tasks")) {
    ids.push_back(fmt::format("t{}", ids.size() + 1));
    Objects actions{wait_at(ids.back())};
    if (flag_at(task.as_object(), "throws")) {
      actions.push_back(throw_error());
    }
    tasks.push_back(step(ids.back(), std::move(actions)));
  }
  Trial::assume(!ids.empty());
  Deployment deployment(trial,
                        app_of({route("r1", {action("group", {{"steps", array_of(std::move(tasks))}})})}));
  deployment.get("r1");
  Trial::assume(deployment.await("r1", "enter") != nullptr);
  const bool together =
      deployment.await([&] { return std::cmp_equal(deployment.count("waiting"), ids.size()); });
  trial.require(together, {{"THREAD-4"}}, fmt::format("{} tasks run at once", ids.size()),
                fmt::format("{} do", deployment.count("waiting")));
  std::set<std::string> threads{thread_of(*deployment.find("r1", "enter"))};
  for (const auto& id : ids) {
    const auto* entered = deployment.find("r1", "enter", id);
    threads.insert(entered != nullptr ? thread_of(*entered) : "");
  }
  trial.require(threads.size() == ids.size() + 1, {{"THREAD-4"}}, "each on a new thread",
                fmt::format("they and their caller are on {} threads", threads.size()));

  std::rotate(ids.begin(), ids.begin() + count_at(input, "first") % std::ssize(ids), ids.end());
  for (const auto& id : ids) {
    if (id == ids.back()) {
      deployment.watch(trial.timing().quiet());
    }
    deployment.open("r1", id);
    deployment.await("r1", "leave", id);
  }
  check_results(deployment, trial, ids);
  trial.exercised("THREAD-4");
}

}  // namespace

Properties blocking_properties() {
  const auto crowd = []() { return Case{{"crowd", 1000}, {"lock", false}}; };
  const auto crowd_at_lock = []() { return Case{{"crowd", draw::between(260, 300)}, {"lock", true}}; };
  return {{"crowd", {"THREAD-1"}, 1, crowd, run_crowd},
          {"crowd-at-lock", {"THREAD-2"}, 1, crowd_at_lock, run_crowd},
          if_possible({"blocked-in-every-stage", {"THREAD-1"}, 40, generate_lockstep, run_lockstep}),
          {"task-group", {"THREAD-4"}, 8, generate_group, run_group}};
}

}  // namespace eleventh::conformance::threads
