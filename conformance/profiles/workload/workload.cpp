#include "conformance/profiles/workload/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace eleventh::conformance::workload {
namespace {

// How often a wait for events looks at the sockets of requests that have yet to arrive.
constexpr Duration kGlance{5};
// Keeps a case well within the limit of a trace.
constexpr std::size_t kEventsForRounds = kMaxTraceEvents / 2;

}  // namespace

Workload::Workload(const Case& input, Trial& trial, Subject& subject, json::object app)
    : trial_(trial), settings_(input, trial), app_(std::move(app)) {
  if (settings_.has_pool) {
    fixture_.emplace(trial).create_table();
    settings_.table = fixture_->table();
    app_["pool"] = fixture_->settings(settings_.size, settings_.acquire_timeout).at("pool");
  }
  Compiler compiler(input, settings_, trial);
  auto items = compiler.outermost_hooks();
  // Where every request submits a task, so does the one that counts them.
  const bool can_count = !compiler.uses(Resource::kManager) && !trial.lacks("count_threads");
  for (const auto& each : list_at(input, "commands")) {
    const auto& command = each.as_object();
    if (!command.contains("arrive")) continue;
    const auto name = fmt::format("p{}", paths_.size() + 1);
    items.push_back(compiler.block(name, command.at("program").as_object(), !command.contains("rounds")));
    paths_[&command] = "/" + name + "/go";
  }
  std::ranges::copy_if(kResources, std::inserter(used_, used_.end()),
                       [&](Resource resource) { return compiler.uses(resource); });
  if (used_.contains(Resource::kPermit)) app_["semaphore"] = settings_.size;
  if (used_.contains(Resource::kManager)) app_["manager"] = settings_.size;
  std::ranges::move(audit_items(), std::back_inserter(items));
  if (can_count && used_.contains(Resource::kManager))
    items.push_back(route("threads", {action("count_threads", {{"name", "threads"}})}));
  auto& all = app_["items"].as_array();
  all.insert(all.begin(), items.begin(), items.end());
  steps_ = stage_steps_of(app_);
  deployment_.emplace(trial, subject, app_);
}

void Workload::play(const json::object& command) {
  std::vector<std::pair<User*, std::string>> gates;
  for (auto* user : present_) {
    for (const auto& gate : user->state.gates) gates.emplace_back(user, gate);
  }
  if (command.contains("arrive")) {
    auto crowd = arrive(command, count_at(command, "arrive"), paths_.at(&command));
    for (int left = count_at(command, "rounds", 200) - 1; left > 0 && events_seen_ < kEventsForRounds;
         --left) {
      settle();
      crowd = arrive(command, static_cast<int>(std::ranges::count_if(crowd, &User::retired)),
                     paths_.at(&command));
    }
  } else if (command.contains("open") && !gates.empty()) {
    const auto& [user, gate] = nth_of(gates, command, "open");
    open(*user, gate);
  } else if (command.contains("open_all")) {
    for (const auto& [user, gate] : gates) open(*user, gate);
  } else if (command.contains("depart") && !present_.empty()) {
    depart(*nth_of(present_, command, "depart"), flag_at(command, "reset"));
  } else if (command.contains("kill")) {
    kill(count_at(command, "kill"));
  } else if (command.contains("kill_idle")) {
    kill_idle();
  } else if (command.contains("expire")) {
    expire();
  } else if (command.contains("audit")) {
    audit();
  }
  settle();
}

void Workload::wind_down(const std::function<void()>& between) {
  while (!present_.empty()) {
    between();
    const auto gated =
        std::ranges::find_if(present_, [](const User* user) { return !user->state.gates.empty(); });
    const auto ticking = std::ranges::find_if(present_, [](const User* user) { return user->state.ticking; });
    if (gated != present_.end()) {
      open(**gated, std::string((*gated)->state.gates.front()));
    } else if (ticking != present_.end()) {
      depart(**ticking, /*reset=*/users_.size() % 2 == 0);
    } else {
      const auto before = events_seen_;
      expire();
      // Programs are compiled so that those who wait never wait for each other.
      Trial::assume(present_.empty() || events_seen_ > before);
    }
    settle();
  }
}

Users Workload::arrive(const json::object& command, int count, const std::string& path) {
  Users crowd;
  for (int nth = 0; nth < count; ++nth) {
    auto& user = users_.emplace_back();
    user.stimuli = {.id = fmt::format("u{}", users_.size()),
                    .last_event_id = std::string(text_at(command, "last_event_id")),
                    .told_to_stop = !stop_suspects_.empty(),
                    .stop_announced = stop_announced_};
    user.path = path;
    user.method = flag_at(command, "post") ? "POST" : "GET";
    by_id_[user.id()] = &user;
    present_.push_back(crowd.emplace_back(&user));
    send(user, flag_at(command, "kept") || command.contains("rounds"));
    replay(user);
  }
  if (count > 0) {
    trial_.note(fmt::format("{}{}: {} {}{}", crowd.front()->id(),
                            count > 1 ? " to " + crowd.back()->id() : "", crowd.front()->method, path,
                            crowd.front()->on_kept_connection ? ", on a kept connection" : ""));
  }
  return crowd;
}

void Workload::send(User& user, bool kept) {
  const auto previous = kept ? take_kept_connection() : "";
  const auto& last_id = user.stimuli.last_event_id;
  // Header names have no letter case.
  const auto* const name = users_.size() % 3 == 0 ? "last-event-id" : "Last-Event-ID";
  user.on_kept_connection =
      deployment_->send(user.id(), user.method, user.path,
                        last_id.empty() ? "" : fmt::format("{}: {}\r\n", name, last_id), previous);
}

void Workload::open(User& user, const std::string& gate) {
  trial_.note(gate == kReadGate ? user.id() + "'s client reads on"
                                : fmt::format("{} passes {}", user.id(), gate));
  user.stimuli.opened[gate] = now();
  replay(user);
  if (gate == kReadGate) {
    deployment_->read(user.id());
  } else {
    deployment_->open(user.id(), gate);
  }
}

void Workload::depart(User& user, bool reset) {
  if (user.stimuli.departed) return;
  trial_.note(fmt::format("the client of {} leaves", user.id()));
  user.stimuli.departed = now();
  deployment_->client(user.id()).socket().close(reset);
  // A moment in which a server with an event loop notices.
  deployment_->watch(trial_.timing().quiet() / 8);
  replay(user);
}

// Only of a holder that stands still, as any other might hand the connection on just then.
void Workload::kill(int nth) {
  std::vector<std::pair<User*, std::string>> held;
  for (auto* user : present_) {
    for (const auto& hold : user->state.holds) {
      if (user->state.stands_still && hold.to == kNever && !hold.backend.empty())
        held.emplace_back(user, hold.backend);
    }
  }
  if (held.empty()) return;
  const auto& [user, backend] = held[(nth - 1) % held.size()];
  trial_.note("the database ends the connection of " + user->id());
  user->stimuli.killed[backend] = now();
  fixture_->database.terminate(fixture_->name, fmt::format("pid = {}", std::stoi(backend)));
  deployment_->watch(trial_.timing().quiet() / 4);
  killed_ = true;
  replay(*user);
}

void Workload::kill_idle() {
  if (!used_.contains(Resource::kPool)) return;
  expire();
  std::string condition = "state = 'idle'";
  for (const auto* user : present_) {
    if (user->stimuli.departed || (user->state.stream && !user->state.stands_still)) return;
    for (const auto& hold : user->state.holds) {
      if (hold.resource != Resource::kPool || !hold.open) continue;
      if (hold.backend.empty()) return;
      condition += fmt::format(" AND pid <> {}", std::stoi(hold.backend));
    }
  }
  trial_.note("the database ends the idle connections");
  fixture_->database.terminate(fixture_->name, condition);
  deployment_->watch(
      trial_.timing().quiet());  // A backend leaves the database's list before it closes its socket.
  killed_ = true;
  met_.insert("POOL-8");
}

void Workload::expire() {
  settle_until([&]() -> std::optional<Violation> {
    if (waiters(Resource::kPool, /*only_brief=*/true) > 0)
      return {{{{"POOL-6"}}, "a waiter for the pool times out"}};
    if (waiters(Resource::kPermit, /*only_brief=*/true) > 0)
      return {{{{"CAP-4"}}, "a waiter for a permit times out"}};
    return what_is_due();
  });
}

void Workload::settle() {
  settle_until([this] { return what_is_due(); });
}

std::optional<Violation> Workload::what_is_due() const {
  for (const auto* user : present_) {
    if (user->state.due) return user->state.due;
  }
  for (const auto resource : used_) {
    const int taken = holders(resource);
    if (taken < settings_.slots(resource) && waiters(resource) > 0) {
      return Violation{blame_lost_slot(resource),
                       fmt::format("with {} of {} slots of {} taken, a waiter gets one", taken,
                                   settings_.slots(resource), name_of(resource))};
    }
  }
  return std::nullopt;
}

void Workload::settle_until(const std::function<std::optional<Violation>()>& obstacle) {
  const auto give_up = Clock::now() + trial_.patience() * kMaxPatiences;
  auto deadline = Clock::now() + trial_.patience();
  for (refresh(); const auto due = obstacle(); refresh()) {
    const auto left = until(std::min(deadline, give_up));
    const bool arriving =
        std::ranges::any_of(present_, [](const User* user) { return user->state.stages.empty(); });
    if ((deployment_->poll(arriving ? std::min(left, kGlance) : left) || check_arrivals()) &&
        Clock::now() < give_up) {
      deadline = Clock::now() + trial_.patience();
    } else if (left == Duration::zero()) {
      judge_record();
      trial_.timed_out();
      fail(due->blame, due->message, "it does not");
    }
  }
  for (auto* user : Users(present_)) {
    if (user->state.is_over()) {
      retire(*user);
    } else if (user->state.parked || user->state.ticking) {
      judge_events(*user);
    }
  }
}

// A request is turned away if its connection is answered or closed, and the trace still has nothing of it.
bool Workload::check_arrivals() {
  bool news = false;
  for (auto* user : Users(present_)) {
    if (!deployment_->events_of(user->id()).empty()) continue;
    auto& client = deployment_->client(user->id());
    const bool answered =
        client.read_until([](const Response& response) { return response.status != 0; }, {});
    if (!answered && client.socket().open()) continue;
    news = true;
    if (deployment_->poll({}) && !deployment_->events_of(user->id()).empty()) continue;
    deployment_->forget(user->id());
    if (user->on_kept_connection && !answered) {
      send(*user, /*kept=*/false);  // A server may close a kept connection unannounced.
    } else {
      Trial::assume(!stop_suspects_.empty());
      trial_.note(user->id() + " is refused");
      user->refused = Clock::now();
      std::erase(present_, user);
    }
  }
  return news;
}

void Workload::refresh() {
  std::set<User*> changed;
  for (const auto& events = deployment_->events(); events_seen_ < events.size(); ++events_seen_) {
    const auto& event = events[events_seen_];
    const auto found = by_id_.find(event.request);
    if (found == by_id_.end()) continue;
    const bool is_new_thread = threads_seen_.insert(event.thread).second;
    if (&event == deployment_->events_of(event.request).front())
      found->second->stimuli.reused_thread = !is_new_thread;
    changed.insert(found->second);
  }
  for (auto* user : changed) replay(*user);
}

void Workload::replay(User& user) {
  user.state = Replay::of(user.stimuli, *deployment_, steps_, settings_);
  met_.insert(user.state.met.begin(), user.state.met.end());
  if (user.state.violations.empty()) return;
  const auto [blame, message] = user.state.violations.front();
  // A pool may not have heard of a backend's end yet, so this counts only if it happens again.
  if (killed_ && blame.symptom == "refused") trial_.timed_out();
  fail(blame, user.id() + " does what its program says", message);
}

void Workload::retire(User& user) {
  std::erase(present_, &user);
  user.retired = true;
  if (user.stimuli.departed) return;
  judge_response(user);
  if (deployment_->client(user.id()).reusable()) {
    kept_.push_back(user.id());
  } else {
    deployment_->forget(user.id());
  }
}

std::string Workload::take_kept_connection() {
  if (kept_.empty()) return {};
  auto id = std::move(kept_.back());
  kept_.pop_back();
  return id;
}

void Workload::told_to_stop(RuleIds suspects) {
  stop_suspects_ = std::move(suspects);
  for (auto* user : present_) user->stimuli.told_to_stop = true;
}

void Workload::stop_announced() {
  stop_announced_ = Clock::now();
  for (auto* user : present_) user->stimuli.stop_announced = stop_announced_;
}

void Workload::require_answers() {
  for (auto* user : present_) {
    if (!user->stimuli.departed && !user->state.stages.empty() && !user->state.stream) judge_response(*user);
  }
}

void Workload::fail(Blame blame, const std::string& expected, const std::string& observed) {
  blame.suspects.insert(blame.suspects.begin(), stop_suspects_.begin(), stop_suspects_.end());
  trial_.require(false, blame, expected, observed);
}

Moment Workload::now() const {
  return {std::max<Position>(deployment_->events().size(), 1) - 1, Clock::now()};
}

void run(const Case& input, Trial& trial) try {
  Workload workload(input, trial, trial.environment().subject());
  for (const auto& command : list_at(input, "commands")) workload.play(command.as_object());
  // What a request keeps too long shows only while it is there.
  int audits_left = 3;
  workload.wind_down([&] {
    if (audits_left-- > 0) workload.audit();
  });
  workload.audit();
  workload.judge_record();
} catch (const TimeoutTooShort&) {
  trial.note("the same again, with a longer acquire timeout");
  auto patient = input;
  patient["slow_logins"] = true;
  run(patient, trial);
}

}  // namespace eleventh::conformance::workload
