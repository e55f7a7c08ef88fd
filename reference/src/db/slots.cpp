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
  return options;
}

}  // namespace

Slots::Slots(PoolOptions options)
    : options_(checked(std::move(options))),
      slots_(options_.size),
      metrics_([this](MetricsWriter& out) { write_metrics(out); }) {
  const std::lock_guard lock(mutex_);
  for (Slot& slot : slots_) free_.push_back(&slot);
}

Slots::Slot* Slots::acquire(bool& fresh, Rider* rider) {
  this_thread::check_cancelled();
  Thread& self = Thread::current();
  const Deadline asked = Clock::now();
  std::unique_lock lock(mutex_);
  if (closed_) throw DatabaseUnavailable("the pool is closed");
  Slot* slot = nullptr;
  fresh = free_.empty();
  if (fresh) {
    slot = wait_for_slot(lock, asked, rider);
  } else {
    slot = free_.back();
    free_.pop_back();
  }
  const Deadline served = fresh ? Clock::now() : asked;
  waits_.record(served - asked);
  if (slot == nullptr) return nullptr;
  slot->holder = &self;
  slot->activity = self.activity.empty() ? self.name : self.activity;
  slot->since = served;
  self.connections_held.fetch_add(1, std::memory_order_relaxed);
  return slot;
}

Slots::Slot* Slots::wait_for_slot(std::unique_lock<SpinLock>& lock, Deadline since, Rider* rider) {
  Thread& self = Thread::current();
  if (mark_waiting(self, true) == slots_.size()) {
    mark_waiting(self, false);
    throw PoolDeadlock(
        fmt::format("pool deadlock: all {} connections are held by threads that are waiting for another; "
                    "inside a cursor's loop, "
                    "begin a transaction first so that both share one\n{}",
                    slots_.size(), describe_holders()));
  }
  try {
    const Deadline deadline = deadline_after(forever_if_zero(options_.acquire_timeout), since);
    if (!waiters_.wait(lock, "a database connection from the pool", deadline, rider)) {
      mark_waiting(self, false);
      fail_timeout(lock);
    }
  } catch (const Cancelled&) {
    mark_waiting(self, false);
    throw;
  }
  if (rider != nullptr && rider->aboard) return nullptr;
  const auto mine = std::ranges::find(handed_over_, &self, &Slot::holder);
  if (mine == handed_over_.end()) throw DatabaseUnavailable("the pool is closed");
  Slot* slot = *mine;
  handed_over_.erase(mine);
  return slot;
}

std::vector<Rider*> Slots::board(Rider& leader) {
  std::vector<Rider*> riders;
  const std::lock_guard lock(mutex_);
  // Half at most, so that the other connections have work too.
  const size_t most = std::min(options_.convoy_size, 1 + waiters_.size() / 2);
  riders.reserve(most);
  riders.push_back(&leader);
  while (riders.size() < most) {
    auto* next = static_cast<Rider*>(waiters_.first_note());
    if (next == nullptr || next->sql != leader.sql) break;
    next->aboard = true;
    riders.push_back(next);
    mark_waiting(*waiters_.wake_one(), false);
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
  slot.holder = waiters_.wake_one();
  if (slot.holder != nullptr) {
    mark_waiting(*slot.holder, false);
    handed_over_.push_back(&slot);
  } else if (slot.connection) {
    free_.push_back(&slot);
  } else {
    free_.push_front(&slot);
  }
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
  out.counter("eleventh_pool_timeouts_total", "Waits that reached the acquire timeout.",
              static_cast<double>(timeouts_), pool);
  out.histogram("eleventh_pool_wait_seconds", "Time taken to get a slot.", waits_, pool);
}

Lease::Lease(Slots& slots, Rider* rider) : slots_(slots), slot_(slots.acquire(waited_, rider)) {
  if (slot_ == nullptr) return;
  std::unique_ptr<PgConnection>& connection = slot_->connection;
  if (connection && !waited_ && connection->hung_up()) connection.reset();
  if (connection) return;
  try {
    connection = std::make_unique<PgConnection>(slots.options(), slots.schema_epoch_);
  } catch (...) {
    slots.release(*slot_);
    throw;
  }
}

std::vector<Rider*> Lease::gather_convoy(Rider& leader) {
  return waited_ && connection().may_travel(leader.sql) ? slots_.board(leader) : std::vector<Rider*>();
}

Lease::~Lease() {
  if (slot_ == nullptr) return;
  if (!connection().broken() && connection().in_transaction()) {
    const CancelShield shield;
    try {
      connection().script("rollback");
    } catch (const std::exception&) {
      // Closing the connection rolls back too.
    }
  }
  if (connection().broken() || connection().in_transaction()) slot_->connection.reset();
  slots_.release(*slot_);
}

}  // namespace eleventh::detail
