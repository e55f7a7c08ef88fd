#include "jobs/workforce.h"

#include <fmt/core.h>

#include <algorithm>

#include "eleventh/lifecycle/context.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;
using Kind = Report::Kind;

constexpr size_t kMostClaimsOfATypeInOneTurn = 1000;
constexpr int kHeartbeatsBeforeStale = 4;
constexpr size_t kFirstAttemptRunAlone = 3;  // One death is usually a deployment or the machine.
constexpr Duration kLastTurnPatience = 2s;

}  // namespace

Workforce::Workforce(Pool& pool, QueueOptions options)
    : options_(std::move(options)),
      pool_(pool, "queue", 2, options_.stale_after),
      table_(pool_, options_.stale_after) {}

void Workforce::handle(std::string type, Queue::Handler handler) {
  const std::lock_guard lock(mutex_);
  if (started_) throw std::logic_error("add the handler for '" + type + "' before the queue starts");
  const auto [place, added] = crews_.try_emplace(std::move(type));
  if (!added) throw std::logic_error("the message type '" + place->first + "' has a handler already");
  const auto listed = options_.thread_count.find(place->first);
  place->second.size = listed != options_.thread_count.end() ? listed->second : 1;
  place->second.handler = std::move(handler);
  workers_ += place->second.size;
  reminder_.arm();
}

void Workforce::start() {
  const std::lock_guard lock(mutex_);
  if (stopping_) return;  // A signal came first.
  if (started_) throw std::logic_error("a queue starts only once");
  for (const auto& [type, count] : options_.thread_count) {
    if (count > 0 && !crews_.contains(type))
      log(LogLevel::warning, "the queue has a thread count for '" + type + "', but no handler");
  }
  dispatcher_ = VirtualThread("queue dispatcher", [this] { dispatch(); });
  started_ = true;
  reminder_.cancel();
}

void Workforce::stop() {
  const CancelShield shield;
  const std::lock_guard one_at_a_time(stopping_once_);
  std::unique_lock lock(mutex_);
  if (std::exchange(stopping_, true)) return;
  reminder_.cancel();
  changed_.notify_all();
  if (!changed_.wait_until(lock, Shutdown::drain_deadline(options_.drain_timeout),
                           [&] { return running_.empty(); })) {
    for (Job& job : running_) job.thread.cancel();
    changed_.wait(lock, [&] { return running_.empty(); });
  }
  lock.unlock();
  if (!dispatcher_.join_for(kLastTurnPatience)) {
    log(LogLevel::warning, "the queue stops without the database; unrecorded messages will run again");
    dispatcher_.cancel();
    dispatcher_.join();
  }
  ended_.clear();
  pool_->close();
  const std::lock_guard no_scrape(scraping_);
  counter_.cancel();
}

void Workforce::wake(const std::string& type) {
  const std::lock_guard lock(mutex_);
  const auto crew = crews_.find(type);
  if (crew != crews_.end() && !std::exchange(crew->second.may_have_work, true)) changed_.notify_all();
}

void Workforce::dispatch() {
  Outage outage("the queue's dispatcher");
  std::unique_lock lock(mutex_);
  while (!drained()) {
    const Deadline timer = running_.empty() ? next_poll_ : std::min(next_poll_, next_heartbeat_);
    changed_.wait_until(lock, timer, [&] { return has_turn() || drained(); });
    try {
      take_turn(lock);
      if (may_run_suspect()) run_suspect(lock);
      outage.succeeded();
    } catch (const DatabaseError&) {
      this_thread::sleep_for(outage.failed());
      lock.lock();
      next_poll_ = {};
    }
  }
}

bool Workforce::wants_claims(const Crew& crew) const {
  return !stopping_ && crew.may_have_work && crew.busy < crew.size && suspects_.empty() && !suspect_runs_;
}

bool Workforce::has_turn() const {
  return !outcomes_.empty() || may_run_suspect() ||
         std::ranges::any_of(crews_, [&](const auto& crew) { return wants_claims(crew.second); });
}

bool Workforce::drained() const {
  return stopping_ && running_.empty() && suspects_.empty() && outcomes_.empty();
}

// Throws with the lock released.
void Workforce::take_turn(std::unique_lock<Mutex>& lock) {
  const Deadline now = Clock::now();
  std::vector<Report> reports = outcomes_;
  const size_t outcomes_sent = outcomes_.size();
  const bool heartbeat = running_.empty() || now >= next_heartbeat_;
  if (heartbeat) {
    for (const Jobs* jobs : {&running_, &suspects_}) {
      for (const Job& job : *jobs)
        reports.push_back({Kind::alive, job.message.id, job.token, options_.stale_after});
    }
  }
  const std::vector<Demand> demands = gather_demands();
  if (reports.empty() && demands.empty()) return;
  Jobs ended = std::exchange(ended_, {});

  lock.unlock();
  std::vector<Claim> claims = table_.exchange(reports, demands, workers_ == 1);
  ended.clear();
  lock.lock();

  outcomes_.erase(outcomes_.begin(), outcomes_.begin() + static_cast<ptrdiff_t>(outcomes_sent));
  if (heartbeat) next_heartbeat_ = deadline_after(options_.stale_after / kHeartbeatsBeforeStale, now);
  assign(std::move(claims), demands);
}

std::vector<Demand> Workforce::gather_demands() {
  const bool poll = Clock::now() >= next_poll_;
  if (poll) next_poll_ = deadline_after(options_.poll_interval);
  std::vector<Demand> demands;
  for (auto& [type, crew] : crews_) {
    if (poll) {
      // From the head again, where a transaction that committed late may have put something.
      crew.may_have_work = true;
      crew.resume_after.reset();
    }
    if (!wants_claims(crew)) continue;
    demands.push_back({type, std::min(crew.size - crew.busy, kMostClaimsOfATypeInOneTurn),
                       crew.resume_after.value_or(Position{})});
    // Only a search from the head can show that there is nothing more.
    crew.may_have_work = std::exchange(crew.resume_after, std::nullopt).has_value();
  }
  return demands;
}

void Workforce::assign(std::vector<Claim> claims, const std::vector<Demand>& demands) {
  std::vector<size_t> granted(demands.size());
  for (Claim& claim : claims) {
    Crew& crew = crews_.at(claim.message.type);
    if (++granted[claim.demand] == demands[claim.demand].count) {
      crew.may_have_work = true;
      crew.resume_after = claim.position;
    }
    admit(crew, std::move(claim));
  }
}

// An attempt counts from its claim, so a message that kills its process runs out of them too.
void Workforce::admit(Crew& crew, Claim claim) {
  Job job{crew, std::move(claim.message), table_.token()};
  const size_t attempt = job.message.attempt;
  if (attempt - 1 > options_.retries && claim.last_attempt == LastAttempt::died_alone) {
    log(LogLevel::error,
        fmt::format("message {} ({}) is dead: its last worker died", job.message.id, job.message.type));
    return decline(job, std::nullopt, "its worker died");
  }
  if (stopping_) return decline(job, Duration::zero());
  const bool suspect = claim.last_attempt != LastAttempt::recorded &&
                       (attempt >= kFirstAttemptRunAlone || attempt > options_.retries);
  if (!suspect) return start_job(std::move(job));
  // One that has crashed on its own goes last, or the others would wait out its next crash.
  suspects_.insert(claim.last_attempt == LastAttempt::died_alone ? suspects_.end() : suspects_.begin(),
                   std::move(job));
}

// Outcomes that are not recorded would be lost in a crash.
bool Workforce::may_run_suspect() const {
  return !suspects_.empty() && running_.empty() && outcomes_.empty();
}

// Throws with the lock released.
void Workforce::run_suspect(std::unique_lock<Mutex>& lock) {
  const int64_t id = suspects_.front().message.id;
  const int64_t token = suspects_.front().token;
  lock.unlock();
  const bool still_ours = table_.mark_alone(id, token);
  lock.lock();
  Job job = std::move(suspects_.front());
  suspects_.pop_front();
  if (!still_ours) return;
  job.token = -std::abs(token);
  if (stopping_) return decline(job, Duration::zero());
  start_job(std::move(job));
  suspect_runs_ = !running_.empty();
}

void Workforce::start_job(Job waiting) {
  const auto job = running_.insert(running_.end(), std::move(waiting));
  try {
    job->thread = VirtualThread("queue worker", [this, job] { work(job); });
    ++job->crew.busy;
  } catch (const std::system_error& error) {
    log(LogLevel::error, fmt::format("the queue cannot start a worker: {}", error.what()));
    decline(*job, options_.retry_delay);
    running_.erase(job);
  }
}

void Workforce::decline(const Job& job, std::optional<Duration> due_in, std::optional<std::string> error) {
  outcomes_.push_back({Kind::not_run, job.message.id, job.token, due_in, std::move(error)});
}

void Workforce::work(Jobs::iterator job) {
  const Deadline began = Clock::now();
  Report outcome = attempt(*job);
  job->crew.durations.record(Clock::now() - began);
  const std::lock_guard lock(mutex_);
  --job->crew.busy;
  suspect_runs_ = false;
  if (outcome.kind == Kind::done) ++job->crew.done;
  if (outcome.kind == Kind::failed) ++job->crew.failed;
  outcomes_.push_back(std::move(outcome));
  ended_.splice(ended_.end(), running_, job);
  changed_.notify_all();
}

Report Workforce::attempt(const Job& job) const {
  const Message& message = job.message;
  const std::string activity = fmt::format("message {} ({})", message.id, message.type);
  try {
    const Context context(activity);
    job.crew.handler(message);
    this_thread::check_cancelled();  // A task group that was cut short lets its owner return.
    return {Kind::done, message.id, job.token};
  } catch (...) {
    if (this_thread::cancelled()) return {Kind::not_run, message.id, job.token, Duration::zero()};
    const bool dead = message.attempt > options_.retries;
    const std::string error = describe();
    log(dead ? LogLevel::error : LogLevel::warning,
        fmt::format("{} failed in attempt {}{}: {}", activity, message.attempt, dead ? ", and is dead" : "",
                    error));
    return {Kind::failed, message.id, job.token,
            dead ? std::nullopt : std::optional(retry_delay(message.attempt)), error};
  }
}

Duration Workforce::retry_delay(size_t attempt) const {
  Duration delay = std::min(options_.retry_delay, options_.max_retry_delay);
  for (; attempt > 1 && delay > Duration::zero() && delay < options_.max_retry_delay; --attempt)
    delay += std::min(delay, options_.max_retry_delay - delay);
  return delay;
}

}  // namespace eleventh::detail
