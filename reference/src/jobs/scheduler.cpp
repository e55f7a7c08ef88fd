#include "eleventh/jobs/scheduler.h"

#include "jobs/scheduler_core.h"

namespace eleventh {
namespace {

SchedulerOptions checked(SchedulerOptions options) {
  if (options.heartbeat_interval <= Duration::zero() ||
      options.heartbeat_interval > options.stale_after / 2) {
    throw std::invalid_argument(
        "a scheduler's heartbeat_interval must be above zero, and at most half of its stale_after");
  }
  if (options.drain_timeout < Duration::zero())
    throw std::invalid_argument("a scheduler's drain_timeout cannot be negative");
  Schedule::cron("@daily").next_after({}, options.time_zone);  // Throws for an unknown zone.
  return options;
}

}  // namespace

Scheduler::Scheduler(Pool& pool, SchedulerOptions options)
    : core_(std::make_unique<detail::SchedulerCore>(pool, checked(std::move(options)))),
      shutdown_entry_(
          core_->options().shutdown, "scheduler", [this] { stop(); }, core_->options().drain_timeout) {}

Scheduler::~Scheduler() { stop(); }

void Scheduler::add(const std::string& name, Schedule schedule, Batch batch) {
  core_->add(name, std::move(schedule), std::move(batch));
}

void Scheduler::start() { core_->start(); }
void Scheduler::stop() { core_->stop(); }

}  // namespace eleventh
