#include "loadgen/stall/experiment.h"

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/base/errors.h"
#include "loadgen/base/process.h"
#include "loadgen/stall/wording.h"

namespace eleventh::loadgen {

Experiment::Experiment(const StallOptions& options, Progress& progress, StallResult& result)
    : options_(&options), result_(&result), narrator_(progress), users_(loop_, options.request) {
  if (!options.control.empty()) {
    control_.emplace(loop_, options.request.beside(options.control));
    normal_control_ = try_side_route(*control_, "--control");
  }
  if (!options.probe.empty()) {
    probe_.emplace(loop_, options.request.beside(options.probe));
    normal_ = try_side_route(*probe_, "--probe");
  }
  if (!options.database.empty()) {
    database_.emplace(options.database);
  }
}

Duration Experiment::try_side_route(Crowd& route, std::string_view option) {
  const Visit& trial = route.add();
  wait(options_->timeout, [&] { return !trial.present(); });
  trial.check_as_trial(false);
  if (trial.present()) {
    throw NoJudgement(
        fmt::format("{} did not complete in {} with no load at all. It must be a short request "
                    "that works; if the service is stuck already, restart it",
                    option, to_text(options_->timeout)));
  }
  return trial.trace().wait(Clock::now());
}

// The margin lets an acquire timeout that equals the patience show as the error that it is.
Duration Experiment::limit() const { return options_->patience + normal_ * 3 / 2 + 100ms; }

Instant Experiment::step(Instant deadline) {
  if (interrupted()) {
    throw NoJudgement("interrupted before the evidence was complete");
  }
  loop_.poll(std::min(deadline, Clock::now() + 10ms));
  const Instant now = Clock::now();
  users_.tend(now);
  for (std::optional<Crowd>* route : {&probe_, &control_}) {
    if (*route) {
      (*route)->tend(now);
    }
  }
  narrator_.status(now, users_.served(), users_.waiting(), users_.ever_served());
  return now;
}

bool Experiment::wait(Duration longest, const std::function<bool()>& done) {
  const Instant deadline = Clock::now() + longest;
  while (!done()) {
    if (step(deadline) >= deadline) {
      return done();
    }
  }
  return true;
}

void Experiment::pause(Duration duration) {
  wait(duration, [] { return false; });
}

std::optional<Blocked> Experiment::get_served(Crowd& crowd, Duration longest) {
  const Instant start = Clock::now();
  const int served_before = crowd.ever_served();
  bool control_asked = result_->blocked.has_value();
  for (Instant now = start; crowd.ever_served() == served_before; now = step(start + longest)) {
    if (now >= start + longest) {
      return who_is_blocked(crowd, start, longest);
    }
    const bool overdue = now - start > std::max(longest / 4, std::min(late(), longest / 2));
    if (now >= crowd.retry_at() && crowd.waiting() < (overdue ? 2 : 1)) {
      crowd.add();
    }
    if (overdue && !std::exchange(control_asked, true)) {
      ask_control();
    }
  }
  return std::nullopt;
}

Blocked Experiment::who_is_blocked(Crowd& crowd, Instant since, Duration longest) {
  const Instant now = Clock::now();
  const Trace* blocked = crowd.longest_waiting();
  if (blocked == nullptr || blocked->wait(now) < longest * 9 / 10) {
    for (const Visit& visit : crowd.visits()) {
      if (!visit.trace().failure.empty() && visit.trace().gone >= since &&
          (visit.state() == VisitState::kRefused || crowd.habits().goal == Milestone::kNone)) {
        return {&crowd != &users_, visit.trace(), *visit.trace().gone - visit.trace().started};
      }
    }
  }
  // Where streams end by themselves, the longest wait may be over already.
  for (const Visit& visit : crowd.visits()) {
    if (blocked == nullptr ||
        (visit.trace().served >= since && visit.trace().wait(now) > blocked->wait(now))) {
      blocked = &visit.trace();
    }
  }
  if (blocked == nullptr) {
    throw NoJudgement("no request could be sent in the time allowed");
  }
  return {&crowd != &users_, *blocked, blocked->wait(now)};
}

void Experiment::ask_control() {
  if (control_) {
    control_->clear();
    control_->add();
  }
}

void Experiment::judge_control() {
  if (!control_) {
    return;
  }
  const Trace& trace = control_->visits().back().trace();
  const Instant deadline = trace.started + options_->patience + normal_control_ * 3 / 2;
  wait(deadline - Clock::now(), [&] { return control_->waiting() == 0; });
  const Duration took = trace.wait(Clock::now());
  // An answer that had to wait for a user's request to end needed what that user held. Refusals
  // are no such sign: they go on all the time, so any slow answer would follow one.
  const bool queued = trace.served && took > 3 * normal_control_ + 20ms &&
                      std::ranges::any_of(users_.visits(), [&](auto& user) {
                        return user.trace().served && user.trace().gone > trace.started + took / 2 &&
                               user.trace().gone < trace.gone;
                      });
  const ControlAnswer answer{.url = control_->request().url.masked(),
                             .answered = trace.served && !queued,
                             .queued = queued,
                             .status = trace.status,
                             .took = took};
  control_->leave_all();
  result_->control = answer;
  narrator_.say("control", describe(answer));
}

void Experiment::sample_database() {
  if (database_ && !result_->database) {
    result_->database = database_->under_load();
  }
}

void Experiment::record_block(const Blocked& blocked) {
  result_->blocked = blocked;
  narrator_.say(name_of(blocked, options_->mode), describe(blocked));
  sample_database();
  judge_control();
  if (result_->database) {
    narrator_.say("database", describe(*result_->database).front());
  }
}

void Experiment::retract(std::string_view why) {
  narrator_.say("no limit", why);
  note(fmt::format("Some requests went unserved for a while, but {}.", why));
  result_->blocked.reset();
  result_->control.reset();
  result_->release.reset();
  result_->database.reset();
  result_->users.clear();
  constexpr int kMostRetractions = 4;
  if (++retractions_ > kMostRetractions) {
    throw NoJudgement(
        "some users go unserved while later ones are served. Either requests fail at random, or "
        "several instances each have a limit; aim at one instance");
  }
}

void Experiment::conclude_limit(int cap, bool recovers) {
  const bool refused = result_->blocked && !result_->blocked->trace.failure.empty();
  result_->verdict = refused ? Verdict::kRejects : Verdict::kStall;
  result_->cap = result_->reached = cap;
  result_->recovers = recovers;
  if (database_ && result_->database) {
    users_.leave_all();
    pause(100ms);  // For the server to notice.
    database_->after_load(*result_->database);
  }
}

void Experiment::conclude_no_limit() {
  sample_database();
  result_->verdict = Verdict::kNoLimit;
  if (users_.ever_refused() > 0) {
    note(fmt::format("{} of the requests got an error, but later ones were served.", users_.ever_refused()));
  }
}

void Experiment::note(const std::string& text) {
  if (std::ranges::find(result_->notes, text) == result_->notes.end()) {
    result_->notes.push_back(text);
  }
}

void Experiment::keep_timeline() {
  narrator_.flush();
  if (result_->users.empty()) {
    result_->users = users_.traces();
  }
}

}  // namespace eleventh::loadgen
