#include <csignal>
#include <stdexcept>

#include "eleventh/threads/log.h"
#include "eleventh/threads/offload.h"
#include "eleventh/threads/this_thread.h"
#include "threads/carrier_group.h"
#include "threads/signals.h"
#include "threads/stack_overflow.h"

namespace eleventh {
namespace detail {
namespace {

constexpr size_t kSmallestStack = 64UL << 10;  // libpq and OpenSSL need room.

void log_thread_dump() {
  const std::lock_guard lock(CarrierGroup::lifetime);
  if (CarrierGroup::is_running()) log(LogLevel::info, thread_dump());
}

}  // namespace

CarrierGroup::CarrierGroup(const RuntimeOptions& options)
    : CarrierGroup(options, options.carriers != 0 ? options.carriers : available_cpus()) {}

CarrierGroup::CarrierGroup(const RuntimeOptions& options, size_t carriers)
    : stacks_(options.stack_size, carriers * Carrier::kCachedStacks),
      offload_pool_(options.offload_threads, "11th-offload") {
  if (is_running())
    throw std::logic_error("a Runtime is running already; create yours before any other part");
  if (options.stack_size < kSmallestStack) throw std::invalid_argument("stack_size must be at least 64 KiB");
  tick();
  report_stack_overflows();
  handle_signal(SIGQUIT, log_thread_dump);
  while (carriers_.size() < carriers) carriers_.push_back(std::make_unique<Carrier>(stacks_, "11th-carrier"));
  watchdog_ = std::make_unique<Watchdog>(*this, options.pinning_threshold);
  running_.store(this, std::memory_order_release);
}

CarrierGroup::~CarrierGroup() {
  while (stacks_.reserved() > 0) this_thread::sleep_for(std::chrono::milliseconds(1));
  const std::lock_guard lock(lifetime);
  running_.store(nullptr);
  ++era_;
}

CarrierGroup& CarrierGroup::start_default() {
  static constinit std::mutex starting;
  const std::lock_guard lock(starting);
  return is_running() ? *running_.load() : *new CarrierGroup({});
}

void run_offloaded(Task task) {
  if (!this_thread::is_virtual()) return task();
  CarrierGroup::running().offload_pool().run(std::move(task));
}

}  // namespace detail

Runtime::Runtime(const RuntimeOptions& options) : group_(std::make_unique<detail::CarrierGroup>(options)) {}
Runtime::~Runtime() = default;

size_t Runtime::carriers() { return detail::CarrierGroup::running().carriers().size(); }
size_t Runtime::live_threads() { return detail::CarrierGroup::running().stacks().reserved(); }

}  // namespace eleventh
