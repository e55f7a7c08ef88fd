// The scheduler's threads: the clock, which only starts others and so is never late; one for each batch that
// is due; and the heartbeat.
#pragma once

#include <map>
#include <thread>

#include "eleventh/jobs/scheduler.h"
#include "eleventh/threads/condition_variable.h"
#include "eleventh/threads/event.h"
#include "eleventh/threads/semaphore.h"
#include "eleventh/threads/virtual_thread.h"
#include "jobs/batch_table.h"
#include "jobs/start_reminder.h"

namespace eleventh::detail {

// Thread-safe. The calls are those of Scheduler.
class SchedulerCore {
 public:
  SchedulerCore(Pool& pool, SchedulerOptions options);

  const SchedulerOptions& options() const { return options_; }
  void add(const std::string& name, Schedule schedule, Scheduler::Batch batch);
  void start();
  void stop();

 private:
  struct Entry {
    std::string name;
    Schedule schedule;
    Scheduler::Batch batch;
    Instant next;
    Instant due;             // The latest slot that has come.
    bool active = false;     // Its thread waits for a permit, or claims, or runs.
    int64_t token = 0;       // While it runs.
    int64_t last_token = 0;  // Only its thread uses this.
    VirtualThread thread;
  };

  void keep_time();
  void launch(Entry& entry);
  void run(Entry& entry);
  std::optional<Instant> claim(Entry& entry, int64_t token);
  void finish(Entry& entry, int64_t token, bool claim_follows);
  void keep_heartbeat();
  void beat();

  const SchedulerOptions options_;
  BatchTable table_;
  Semaphore permits_;
  Mutex stopping_once_;

  Mutex mutex_;
  ConditionVariable changed_;
  std::map<std::string, Entry> entries_;
  bool started_ = false;
  bool stopping_ = false;
  Event clock_ended_;
  std::thread clock_;
  VirtualThread heartbeat_;
  StartReminder reminder_{"the scheduler has batches, but runs none until its start() is called"};
};

}  // namespace eleventh::detail
