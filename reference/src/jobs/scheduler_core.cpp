#include "jobs/scheduler_core.h"

#include <pthread.h>

#include <algorithm>

#include "eleventh/lifecycle/context.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;

// How long a slot survives a suspended process or a database that is away, before it counts as missed.
constexpr Duration kLatestStart = 1min;

}  // namespace

SchedulerCore::SchedulerCore(Pool& pool, SchedulerOptions options)
    : options_(std::move(options)),
      table_(pool, options_.stale_after),
      permits_(options_.execute_threads == 0 ? SIZE_MAX : options_.execute_threads) {}

void SchedulerCore::add(const std::string& name, Schedule schedule, Scheduler::Batch batch) {
  const std::lock_guard lock(mutex_);
  if (started_) throw std::logic_error("add the batch '" + name + "' before the scheduler starts");
  if (!entries_.try_emplace(name, Entry{name, std::move(schedule), std::move(batch)}).second)
    throw std::logic_error("there is a batch named '" + name + "' already");
  reminder_.arm();
}

void SchedulerCore::start() {
  const std::lock_guard lock(mutex_);
  if (stopping_) return;  // A signal came first.
  if (started_) throw std::logic_error("a scheduler starts only once");
  table_.read_clock();
  const Instant now = table_.now();
  for (auto& [name, entry] : entries_) entry.next = entry.schedule.next_after(now, options_.time_zone);
  started_ = true;
  reminder_.cancel();
  heartbeat_ = VirtualThread("batch heartbeat", [this] { keep_heartbeat(); });
  clock_ = std::thread([this] {
    keep_time();
    clock_ended_.set();
  });
  pthread_setname_np(clock_.native_handle(), "11th-scheduler");
}

void SchedulerCore::stop() {
  const CancelShield shield;
  const std::lock_guard one_at_a_time(stopping_once_);
  std::unique_lock lock(mutex_);
  if (std::exchange(stopping_, true)) return;
  reminder_.cancel();
  changed_.notify_all();
  changed_.wait_until(lock, Shutdown::drain_deadline(options_.drain_timeout), [&] {
    return std::ranges::none_of(entries_, [](const auto& entry) { return entry.second.active; });
  });
  lock.unlock();
  for (auto& [name, entry] : entries_) entry.thread.cancel();
  for (auto& [name, entry] : entries_) entry.thread.join();
  heartbeat_.cancel();
  heartbeat_.join();
  if (clock_.joinable()) {
    clock_ended_.wait();  // Parks, where join() alone would hold a carrier up.
    clock_.join();
  }
  table_.close();
}

void SchedulerCore::keep_time() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const Instant now = table_.now();
    // No longer than until the next reading of the database's clock, which may have been set.
    Instant wake = now + std::chrono::ceil<Instant::duration>(options_.heartbeat_interval);
    for (auto& [name, entry] : entries_) {
      if (entry.next <= now) {
        if (now - entry.next <= kLatestStart) launch(entry);
        entry.next = entry.schedule.next_after(now, options_.time_zone);
      }
      wake = std::min(wake, entry.next);
    }
    changed_.wait_for(lock, wake - table_.now(), [&] { return stopping_; });
  }
}

void SchedulerCore::launch(Entry& entry) {
  entry.due = entry.next;
  if (entry.active) return;
  entry.active = run_logged("starting the batch " + entry.name, [&] {
    entry.thread = VirtualThread("batch " + entry.name, [this, &entry] {
      run_logged("the batch " + entry.name, [&] { run(entry); });
      const std::lock_guard lock(mutex_);
      entry.active = false;
      if (stopping_) changed_.notify_all();
    });
  });
}

// The permit comes first, so that a process with none to spare leaves the slot to the others.
void SchedulerCore::run(Entry& entry) {
  std::optional<Permit> permit(permits_);
  const int64_t token = new_claim_token();
  const std::optional<Instant> slot = claim(entry, token);
  if (!slot) return;
  const std::string activity = "batch " + entry.name;
  run_logged("the " + activity, [&] {
    const Context context(activity);
    entry.batch(*slot);
  });
  const bool claim_follows = permits_.waiting() > 0;
  permit.reset();
  finish(entry, token, claim_follows);
}

std::optional<Instant> SchedulerCore::claim(Entry& entry, int64_t token) {
  Outage outage("starting the batch " + entry.name);
  const int64_t ended = std::exchange(entry.last_token, token);
  const Deadline too_late = deadline_after(kLatestStart);
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const Instant slot = entry.due;
    lock.unlock();
    try {
      if (!table_.claim({entry.name, token}, slot, ended)) break;
      outage.succeeded();
      lock.lock();
      entry.token = token;
      return slot;
    } catch (const DatabaseError&) {
      if (Clock::now() >= too_late) throw;
      this_thread::sleep_for(outage.failed());
      lock.lock();
    }
  }
  return std::nullopt;
}

// If this fails, other processes skip the batch until the run has gone stale.
void SchedulerCore::finish(Entry& entry, int64_t token, bool claim_follows) {
  std::unique_lock lock(mutex_);
  entry.token = 0;
  lock.unlock();
  run_logged("recording the end of the batch " + entry.name,
             [&] { table_.finish({entry.name, token}, claim_follows); });
}

void SchedulerCore::keep_heartbeat() {
  Outage outage("the scheduler's heartbeat");
  for (Deadline next = deadline_after(options_.heartbeat_interval);;) {
    this_thread::sleep_until(next);
    next = deadline_after(options_.heartbeat_interval);
    try {
      beat();
      table_.read_clock();
      outage.succeeded();
    } catch (const DatabaseError&) {
      next = std::min(next, deadline_after(outage.failed()));
    }
  }
}

void SchedulerCore::beat() {
  std::vector<Run> runs;
  std::unique_lock lock(mutex_);
  for (const auto& [name, entry] : entries_) {
    if (entry.token != 0) runs.push_back({name, entry.token});
  }
  if (runs.empty()) return;
  lock.unlock();
  const std::vector<int64_t> held = table_.heartbeat(runs);
  lock.lock();
  for (const Run& run : runs) {
    Entry& entry = entries_.at(run.batch);
    if (entry.token != run.token || std::ranges::binary_search(held, run.token)) continue;
    log(LogLevel::warning,
        "another process took the batch " + run.batch + " for dead, so it is cancelled here");
    entry.token = 0;
    entry.thread.cancel();
  }
}

}  // namespace eleventh::detail
