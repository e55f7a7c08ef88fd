#include "conformance/profiles/shutdown/timeline.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "conformance/profiles/shutdown/stopping.h"

namespace eleventh::conformance::shutdown {
namespace {

std::string part_id(std::size_t number) { return fmt::format("part{}", number); }

}  // namespace

Timeline::Timeline(const Case& input, Trial& trial)
    : input_(input),
      trial_(trial),
      overruns_(flag_at(input, "overruns")),
      parts_come_first_(!trial.lacks("server_as_part")),
      grace_(flag_at(input, "grace") && !trial.lacks("read_stopping") ? at_least(trial, 200)
                                                                      : Duration::zero()),
      drain_(overruns_ ? at_least(trial, 200) : ample_drain(trial)),
      parts_(list_at(input, "parts")),
      subject_(trial.environment().launch_alone()),
      workload_(input, trial, subject_, app()),
      deployment_(workload_.deployment()),
      parts_left_(parts_come_first_ ? parts_.size() : 0) {}

json::object Timeline::app() const {
  Objects parts;
  for (const auto& each : parts_) {
    const auto& part = each.as_object();
    const auto id = part_id(parts.size() + 1);
    Objects actions;
    if (flag_at(part, "waits") && !overruns_ && parts_come_first_) actions.push_back(wait_at(id));
    if (flag_at(part, "fails")) actions.push_back(throw_error());
    if (flag_at(part, "fails") && flag_at(part, "status") && !trial_.lacks("throw.status"))
      actions.back()["status"] = 503;
    parts.push_back(step(id, std::move(actions)));
  }
  Objects answer{action("send", {{"status", 200}, {"body", "served"}})};
  if (!trial_.lacks("read_stopping"))
    answer.insert(answer.begin(), action("read_stopping", {{"name", "stopping"}}));
  return app_of({route("probe", std::move(answer)), route("slow", {wait_at("slow")})},
                with_shutdown({}, grace_, drain_, std::move(parts)));
}

void Timeline::play() {
  try {
    play_all();
  } catch (const NoJudgement&) {
    // After SIGTERM the process may have exited, which is then no crash.
    if (!signalled_ || interrupted() || !subject_.exits_within(trial_.timing().patience())) throw;
    judge_exit();
  }
}

void Timeline::play_all() {
  for (const auto& command : list_at(input_, "commands")) play_command(command.as_object());
  if (overruns_) return overrun();
  if (phase_ == Phase::kRunning) stop(flag_at(input_, "signal"));
  while (phase_ != Phase::kDraining) advance();
  workload_.wind_down([&] {
    require_stop_waits();
    // A connection that was busy when the refusals began is no way in either.
    if (workload_.has_kept_connection()) probe(/*kept=*/true);
  });
  require_clean_end();
}

void Timeline::play_command(const json::object& command) {
  const bool may_arrive =
      phase_ < Phase::kGrace || (phase_ == Phase::kGrace && since(grace_from_) < grace_ / 2);
  if (command.contains("stop")) {
    if (!overruns_) stop(phase_ == Phase::kRunning ? flag_at(input_, "signal") : flag_at(command, "signal"));
  } else if (command.contains("advance")) {
    advance();
  } else if (command.contains("probe") || (command.contains("arrive") && !may_arrive)) {
    probe(flag_at(command, "kept"));
  } else {
    const auto before = std::ssize(workload_.users());
    workload_.play(command);
    std::for_each(workload_.users().begin() + before, workload_.users().end(),
                  [&](const workload::User& user) {
                    if (user.refused) require_grace_was_kept(*user.refused);
                  });
  }
  if (phase_ != Phase::kRunning) require_stop_waits();
}

void Timeline::stop(bool signal) {
  const bool first = phase_ == Phase::kRunning;
  // A second signal commonly means that the process is to end at once.
  signal = signal && !signalled_;
  trial_.note(signal ? "SIGTERM" : first ? "stop is called" : "stop is called again");
  signalled_ = signalled_ || signal;
  workload_.told_to_stop(signalled_ ? RuleIds{"STOP-4", "STOP-3"} : RuleIds{"STOP-4"});
  if (first) grace_from_ = Clock::now();
  calls_ += signal ? 0 : 1;
  const Stopping stopping(subject_, signal);
  if (first) stop_parts();
}

// Up to the next that waits, or else into the grace period.
void Timeline::stop_parts() {
  phase_ = Phase::kParts;
  for (; parts_left_ > 0 && !overruns_; --parts_left_) {
    const auto id = part_id(parts_left_);
    const bool waits = flag_at(parts_[parts_left_ - 1].as_object(), "waits");
    const auto is_there = [&] { return deployment_.find("", waits ? "waiting" : "leave", id) != nullptr; };
    deployment_.await([&] { return is_there() || has_returned(); });
    require_parts_once(/*all=*/false);
    require(is_there(), {{"STOP-2"}, "STOP-1", "skipped"}, id + " stops", "it does not");
    if (waits) return;
  }
  phase_ = Phase::kGrace;
  auto answer = Answer::kNotStopping;
  const bool changes = trial_.eventually([&] {
    const auto sent = Clock::now();
    answer = ask(/*kept=*/false);
    if (answer == Answer::kNotStopping) grace_from_ = sent;
    return answer != Answer::kNotStopping;
  });
  require(changes, {{"STOP-2"}, "STOP-4", "skipped"}, "the server begins to stop", "it does not");
  if (answer == Answer::kRefused) return advance();
  announced_ = true;
  workload_.stop_announced();
  trial_.note("the server says that it is stopping");
}

void Timeline::advance() {
  if (phase_ == Phase::kParts) {
    grace_from_ = Clock::now();
    deployment_.open("", part_id(parts_left_--));
    stop_parts();
  } else if (phase_ == Phase::kGrace) {
    const auto waited_from = Clock::now();
    while (ask(/*kept=*/false) != Answer::kRefused) {
      const bool overdue = since(waited_from) > grace_ + trial_.patience();
      if (overdue) trial_.timed_out();
      if (overdue)
        require(false, {{"STOP-5", "STOP-4"}, {}, "skipped"}, "new requests are refused",
                "they are still served");
      deployment_.watch(std::max(Duration(3), grace_ / 10));
    }
    require_grace_was_kept(Clock::now());
    trial_.note("new requests are refused");
    phase_ = Phase::kDraining;
    // A server may take a moment to get round to its idle connections.
    deployment_.watch(trial_.timing().quiet());
    trial_.exercised("STOP-5");
  }
}

Timeline::Answer Timeline::ask(bool kept) {
  const auto id = fmt::format("probe{}", ++probes_);
  kept = deployment_.send(id, "GET", "/probe", "", kept ? workload_.take_kept_connection() : "");
  const auto response = deployment_.read(id);
  deployment_.forget(id);
  if (response.body != "served")
    return kept && response.status == 0 ? Answer::kClosedMeanwhile : Answer::kRefused;
  if (trial_.lacks("read_stopping")) return phase_ < Phase::kGrace ? Answer::kNotStopping : Answer::kStopping;
  const auto* value = deployment_.await(id, "value", "stopping");
  return value != nullptr && value->value == "true" ? Answer::kStopping : Answer::kNotStopping;
}

void Timeline::probe(bool kept) {
  const auto answer = ask(kept);
  if (answer == Answer::kClosedMeanwhile) return;
  const std::string request = kept ? "a request on a kept connection" : "a new request";
  if (phase_ == Phase::kDraining) {
    // A busy server may be slow to get round to a connection, so this counts only if it happens again.
    if (answer != Answer::kRefused) trial_.timed_out();
    require(answer == Answer::kRefused, {{}, "STOP-5", "kept connection"}, request + " is refused",
            "it is served");
  } else if (answer == Answer::kRefused) {
    require_grace_was_kept(Clock::now());
  } else if (phase_ != Phase::kParts) {
    require((answer == Answer::kStopping) == announced_, {{}, "STOP-5"},
            fmt::format("{} learns that the server is{} stopping", request, announced_ ? "" : " not"),
            "it learns the opposite");
  }
}

// The suite's clock starts early and stops late, so only a coarse timer needs the margin.
void Timeline::require_grace_was_kept(Clock::time_point refused) {
  Trial::assume(phase_ != Phase::kRunning);
  if (phase_ == Phase::kParts)
    require(false, {{"STOP-5"}, "STOP-1", "order"}, "the server serves until the parts after it have stopped",
            "it refuses");
  const auto served = std::chrono::duration_cast<Duration>(refused - grace_from_);
  require(served >= grace_ * 9 / 10, {{}, "STOP-5", "grace"},
          fmt::format("the server says that it is stopping, and serves, for {} ms", grace_.count()),
          fmt::format("for at most {} ms", served.count()));
}

const workload::User* Timeline::in_flight() const {
  const auto found = std::ranges::find_if(workload_.present(), [](const workload::User* user) {
    return !user->state.ended && std::ranges::any_of(user->state.gates, [&](const auto& gate) {
      return gate != workload::kReadGate && !user->stimuli.opened.contains(gate);
    });
  });
  return found != workload_.present().end() ? *found : nullptr;
}

// A later call may return at once, and leave the work to the first or to the signal.
bool Timeline::has_returned() {
  return !flag_at(input_, "signal") && calls_ > 0 && deployment_.count("stopped") >= calls_;
}

void Timeline::require_stop_waits() {
  if (phase_ == Phase::kDraining) deployment_.watch(trial_.timing().quiet() / 2);
  const bool returned = has_returned();
  workload_.settle();
  if (const auto* user = in_flight()) {
    if (returned)
      require(false, {{"STOP-2"}, "STOP-4", "skipped"}, "the shutdown waits for " + user->id(), "it is over");
    if (phase_ == Phase::kDraining) trial_.exercised("STOP-4");
  }
  require_parts_once(/*all=*/false);
}

void Timeline::require_parts_once(bool all) {
  auto next = parts_.size();
  std::string running;
  for (const auto* event : deployment_.events_of("")) {
    if (event->kind == "leave") running.clear();
    if (event->kind != "enter") continue;
    if (next == 0 || event->name != part_id(next) || !running.empty()) {
      require(false, {{"STOP-2"}, "STOP-1", "order"},
              next == 0 || !running.empty() ? "no further part stops yet" : part_id(next) + " stops",
              event->name + " does");
    }
    running = part_id(next--);
  }
  if (all)
    require(next == 0, {{"STOP-2"}, "STOP-1", "skipped"}, "every part has stopped",
            part_id(next) + " has not");
}

void Timeline::require_failures_named() {
  std::multiset<std::string> due;
  for (std::size_t nth = 0; nth < parts_.size(); ++nth) {
    if (flag_at(parts_[nth].as_object(), "fails")) due.insert(part_id(nth + 1));
  }
  // Of several calls, one has done the work. A server that gave a request up may count as failed.
  std::multiset<std::string> most;
  for (const auto* event : deployment_.events_of("")) {
    std::multiset<std::string> named;
    for (const auto& name : list_at(event->fields, "failed")) {
      if (!overruns_ || name.as_string().starts_with("part")) named.emplace(name.as_string());
    }
    if (named.size() > most.size()) most = named;
  }
  require(most == due, {{"STOP-2"}},
          fmt::format("the caller hears of the failures [{}]", fmt::join(due, " ")),
          fmt::format("of [{}]", fmt::join(most, " ")));
  trial_.exercised(due.empty() ? "STOP-1" : "STOP-2");
}

void Timeline::require_clean_end() {
  // A server may wait for an idle connection until its drain limit.
  while (workload_.has_kept_connection()) probe(/*kept=*/true);
  workload_.judge_record();
  if (!flag_at(input_, "signal")) {
    require(deployment_.await([&] { return has_returned(); }), {{"STOP-5"}, "STOP-4", "hang"},
            "with nothing in flight, the shutdown ends", "it does not");
    require_parts_once(/*all=*/true);
    require_failures_named();
    workload_.audit_rows();
    const auto& pool = workload_.fixture();
    require(!pool || trial_.eventually([&] { return pool->connections() == 0; }),
            {{"STOP-2"}, "STOP-4", "skipped"}, "it has closed the pool", "its connections are open");
    if (!flag_at(input_, "stops_again")) return;
    stop(flag_at(input_, "signals_again"));
    deployment_.watch(trial_.timing().quiet());
    require_parts_once(/*all=*/true);
  }
  if (signalled_) require_exit();
}

void Timeline::require_exit() {
  // What the subject allows itself beyond the limit is not ours to scale down.
  const auto limit = (overruns_ ? grace_ + drain_ : Duration::zero()) +
                     std::max(trial_.timing().patience(), Timing().patience());
  const bool exited = subject_.exits_within(limit);
  if (!exited) trial_.timed_out();
  require(exited, {{"STOP-6", "STOP-5"}}, "the process ends", "it goes on");
  trial_.exercised("STOP-3");
}

// While one request never ends, others end one after the other for as long as the stop may take.
void Timeline::overrun() {
  const auto pace = drain_ * 2 / 3;
  const auto slow = flag_at(input_, "trickles") ? (grace_ + drain_ + trial_.patience()) / pace + 2 : 0;
  for (int nth = 0; nth < slow; ++nth) {
    Trial::assume(deployment_.get(fmt::format("slow{}", nth), "slow").socket().open() &&
                  deployment_.await(fmt::format("slow{}", nth), "waiting") != nullptr);
  }
  const auto* stuck = in_flight();
  const bool overdue = slow > 0 || (stuck != nullptr && !stuck->state.stream && stuck->state.stands_still);
  const auto called = Clock::now();
  signalled_ = flag_at(input_, "signal");
  calls_ = 1;
  trial_.note(fmt::format("{}, with a drain limit of {} ms", signalled_ ? "SIGTERM" : "stop is called",
                          drain_.count()));
  const Stopping stopping(subject_, signalled_);
  const auto is_over_within = [&](Duration span) {
    if (signalled_) return subject_.exits_within(span);
    for (const auto end = Clock::now() + span; !has_returned() && Clock::now() < end;)
      deployment_.poll(until(end));
    return has_returned();
  };
  for (int nth = 1; nth < slow && !is_over_within(pace); ++nth)
    stopping.unless_gone([&] { deployment_.open(fmt::format("slow{}", nth), "slow"); });
  const auto beyond = signalled_ ? std::max(trial_.patience(), Timing().patience()) : trial_.patience();
  const bool over = is_over_within(until(called + grace_ + drain_ + beyond)) &&
                    (signalled_ || slow == 0 || since(called) < pace * (slow - 1));
  if (!over) trial_.timed_out();
  require(over, {signalled_ ? RuleIds{"STOP-6"} : RuleIds{}, "STOP-5"},
          "what is in flight at the limit is given up", "the drain goes on");
  require(!overdue || since(called) >= grace_ + drain_ * 9 / 10, {{"STOP-4"}, "STOP-5", "early"},
          "and not before", fmt::format("it is after {} ms", since(called).count()));
  if (signalled_) return;
  require_parts_once(/*all=*/true);
  require_failures_named();
}

// Whoever stood at a gate that the suite had not opened has been cut off.
void Timeline::judge_exit() {
  trial_.note("the process ends");
  require_parts_once(/*all=*/false);
  for (std::size_t nth = 0; nth < parts_left_; ++nth) {
    if (flag_at(parts_[nth].as_object(), "waits"))
      require(false, {{"STOP-2"}, "STOP-1", "skipped"}, part_id(nth + 1) + " has stopped", "it has not");
  }
  if (phase_ != Phase::kDraining) {
    phase_ = Phase::kGrace;
    require_grace_was_kept(Clock::now());
  }
  for (const auto* user : workload_.present()) {
    // These may have been interrupted at their gates.
    if (user->stimuli.departed || user->state.stream) continue;
    if (user->state.parked)
      require(false, {{"STOP-2"}, "STOP-4", "skipped"}, user->id() + " has finished", "it is cut off");
  }
  workload_.require_answers();
  trial_.exercised("STOP-3");
}

// STOP-2 is a suspect only if a part fails, and STOP-3 if there was a signal.
void Timeline::require(bool holds, const Blame& blame, const std::string& expected,
                       const std::string& observed) {
  auto whole = blame;
  const bool part_fails =
      std::ranges::any_of(parts_, [](const auto& part) { return flag_at(part.as_object(), "fails"); });
  if (!part_fails && whole.candidates().size() > 1) std::erase(whole.suspects, "STOP-2");
  if (signalled_) whole.suspects.emplace_back("STOP-3");
  trial_.require(holds, whole, expected, observed);
}

}  // namespace eleventh::conformance::shutdown
