#include "db/slots.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/login.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "threads/thread.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;

constexpr size_t kLargestPool = 10'000;
constexpr size_t kMostHoldersListed = 20;

PoolOptions checked(PoolOptions options) {
  if (options.size == 0 || options.size > kLargestPool)
    throw std::invalid_argument("a pool's size must be from 1 to 10000");
  check_database_url(options.url);
  check_database_url(options.listen_url);
  return options;
}

}  // namespace

Slots::Slots(PoolOptions options, Borrowers borrowers)
    : options_(checked(std::move(options))),
      borrowers_(borrowers),
      slots_(options_.size),
      metrics_([this](MetricsWriter& out) { write_metrics(out); }) {
  const std::lock_guard lock(mutex_);
  for (Slot& slot : slots_) free_.push_back(&slot);
}

Slots::Grant Slots::acquire(Rider* rider) {
  this_thread::check_cancelled();
  Thread& self = Thread::current().principal();
  const Deadline asked = Clock::now();
  std::unique_lock lock(mutex_);
  Slot* slot = nullptr;
  const bool must_wait = free_.empty();
  bool handed_over = false;
  while (slot == nullptr && (rider == nullptr || !rider->aboard)) {
    if (closed_) throw DatabaseUnavailable("the pool is closed");
    handed_over = free_.empty();
    if (handed_over) {
      slot = wait_for_slot(lock, asked, rider);
    } else {
      slot = free_.back();
      free_.pop_back();
    }
  }
  const Deadline served = must_wait ? Clock::now() : asked;
  waits_.record(served - asked);
  const Grant grant{slot, handed_over, served, served - asked};
  if (slot == nullptr) return grant;
  slot->holder = &self;
  slot->activity = self.activity.empty() ? self.name : self.activity;
  slot->since = served;
  self.connections_held.fetch_add(1, std::memory_order_relaxed);
  return grant;
}

// Null if the wait has ended without a slot.
Slot* Slots::wait_for_slot(std::unique_lock<SpinLock>& lock, Deadline since, Rider* rider) {
  Thread& self = Thread::current().principal();
  if (mark_waiting(self, true) == slots_.size()) {
    mark_waiting(self, false);
    throw PoolDeadlock(
        fmt::format("pool deadlock: all {} connections are held by threads that are waiting for another; "
                    "inside a cursor's loop, "
                    "begin a transaction first so that both share one\n{}",
                    slots_.size(), describe_holders()));
  }
  WaitingLine::Waiter waiter(since, rider);
  bool woken = false;
  try {
    woken = waiters_.wait(lock, waiter, deadline_after(forever_if_zero(options_.acquire_timeout), since));
  } catch (...) {
    mark_waiting(self, false);
    throw;
  }
  mark_waiting(self, false);
  if (!woken) fail_timeout(lock);
  return waiter.slot;
}

std::vector<Rider*> Slots::board(Rider& leader) {
  std::vector<Rider*> riders;
  const Deadline now = Clock::now();
  const std::lock_guard lock(mutex_);
  // Half at most, so that the other connections have work too.
  const size_t most = std::min(options_.convoy_size, 1 + waiters_.size() / 2);
  riders.reserve(most);
  riders.push_back(&leader);
  while (riders.size() < most) {
    WaitingLine::Waiter* next = waiters_.next(now);
    if (next == nullptr || next->rider == nullptr || !next->rider->has_statement_of(leader)) break;
    next->rider->aboard = true;
    riders.push_back(next->rider);
    mark_waiting(next->thread.principal(), false);
    waiters_.wake(*next);
  }
  if (riders.size() == 1) riders.clear();
  return riders;
}

// Returns how many slots belong to waiters, if `holder` has any slot at all.
size_t Slots::mark_waiting(const Thread& holder, bool waits) {
  if (holder.connections_held.load(std::memory_order_relaxed) == 0) return 0;
  for (Slot& slot : slots_) {
    if (slot.holder == &holder) slot.holder_waits = waits;
  }
  return std::ranges::count_if(slots_, &Slot::holder_waits);
}

void Slots::release(Slot& slot) {
  std::unique_ptr<PgConnection> unwanted;
  const std::lock_guard lock(mutex_);
  if (closed_) unwanted = std::move(slot.connection);
  slot.holder->connections_held.fetch_sub(1, std::memory_order_relaxed);
  slot.holder_waits = false;
  slot.holder = nullptr;
  if (WaitingLine::Waiter* next = waiters_.size() > 0 ? waiters_.next(Clock::now()) : nullptr) {
    next->slot = &slot;
    slot.holder = &next->thread.principal();
    mark_waiting(*slot.holder, false);
    waiters_.wake(*next);
  } else if (slot.connection) {
    free_.push_back(&slot);
  } else {
    free_.push_front(&slot);
  }
}

void Slots::note_gave_up(Duration waited) {
  const std::lock_guard lock(mutex_);
  waiters_.note_abandoned(waited);
}

void Slots::fail_timeout(std::unique_lock<SpinLock>& lock) {
  ++timeouts_;
  const std::string message = fmt::format("no database connection came free within {:g} s: all {} are in use",
                                          to_seconds(options_.acquire_timeout), slots_.size());
  // Waiters time out in crowds, and one list serves them all.
  if (Clock::now() >= next_report_) {
    next_report_ = deadline_after(1s);
    const std::string report =
        fmt::format("{}, and {} more wait. The holders:\n{}", message, waiters_.size(), describe_holders());
    lock.unlock();
    log(LogLevel::warning, report);
  }
  throw PoolTimeout(message);
}

std::string Slots::describe_holders() const {
  std::vector<const Slot*> held;
  held.reserve(slots_.size());
  for (const Slot& slot : slots_) held.push_back(&slot);
  std::ranges::sort(held, {}, &Slot::since);
  held.resize(std::min(held.size(), kMostHoldersListed));
  std::string text;
  for (const Slot* slot : held) {
    text += fmt::format("{} for {:.1f} s\n", slot->activity.empty() ? "(unnamed thread)" : slot->activity,
                        to_seconds(Clock::now() - slot->since));
  }
  return text;
}

PoolStats Slots::stats() const {
  const std::lock_guard lock(mutex_);
  return {slots_.size(), slots_.size() - free_.size(), waiters_.size()};
}

void Slots::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  waiters_.wake_all();
  for (Slot* slot : free_) slot->connection.reset();
}

void Slots::write_metrics(MetricsWriter& out) const {
  const PoolStats now = stats();
  const MetricsWriter::Labels pool{
      {"pool", options_.application_name.empty() ? std::string_view("default") : options_.application_name}};
  out.gauge("eleventh_pool_size", "Slots of the pool.", static_cast<double>(now.size), pool);
  out.gauge("eleventh_pool_in_use", "Slots that are held.", static_cast<double>(now.in_use), pool);
  out.gauge("eleventh_pool_waiting", "Threads waiting for a slot.", static_cast<double>(now.waiting), pool);
  std::unique_lock lock(mutex_);
  const uint64_t abandoned = waiters_.abandoned();
  lock.unlock();
  const auto count = [&](std::string_view name, std::string_view help, uint64_t value) {
    out.counter(name, help, static_cast<double>(value), pool);
  };
  count("eleventh_pool_timeouts_total", "Waits that reached the acquire timeout.", timeouts_);
  count("eleventh_pool_abandoned_total", "Waits that ended as the client left, or by a cancel.", abandoned);
  count("eleventh_pool_fresh_statements_total", "Statements sent as text.", shared_.fresh_statements);
  count("eleventh_pool_cached_statements_total", "Prepared statements run alone.", shared_.cached_statements);
  count("eleventh_pool_convoys_total", "Round trips that waiters shared.", shared_.convoys);
  count("eleventh_pool_convoy_statements_total", "Statements run in convoys.", shared_.convoy_riders);
  out.histogram("eleventh_pool_wait_seconds", "Time taken to get a slot.", waits_, pool);
}

}  // namespace eleventh::detail
