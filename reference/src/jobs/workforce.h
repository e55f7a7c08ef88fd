// The messages that one process is running, and the one thread that talks to the table for all of them.
//
// That dispatcher works in turns. Each records the outcomes since the last, renews the claims of long jobs if
// it is time, and claims a message for each idle worker. It claims nothing that cannot start at once.
//
// The exception is a suspect: a message whose process has died under it twice, or on its last chance. It
// waits until it can run alone, so that a further crash takes no other message with it, and shows who is to
// blame.
#pragma once

#include <list>
#include <map>

#include "eleventh/threads/condition_variable.h"
#include "eleventh/threads/virtual_thread.h"
#include "jobs/message_table.h"
#include "jobs/start_reminder.h"

namespace eleventh::detail {

// Thread-safe. The calls are those of Queue.
class Workforce {
 public:
  Workforce(Pool& pool, QueueOptions options);

  const QueueOptions& options() const { return options_; }
  void handle(std::string type, Queue::Handler handler);
  void start();
  void stop();
  // A message of this type has been committed.
  void wake(const std::string& type);
  void write_metrics(MetricsWriter& out);

 private:
  // The workers of one type.
  struct Crew {
    Queue::Handler handler;
    size_t size = 0;
    size_t busy = 0;
    bool may_have_work = true;
    // Under a backlog each claim goes on from the last, and so does not wade through what has been deleted.
    std::optional<Position> resume_after;
    uint64_t done = 0;
    uint64_t failed = 0;
    DurationHistogram durations;
  };

  struct Job {
    Crew& crew;
    Message message;
    int64_t token;
    VirtualThread thread;
  };
  using Jobs = std::list<Job>;

  // The dispatcher's, with the lock held.
  void dispatch();
  bool has_turn() const;
  bool wants_claims(const Crew& crew) const;
  bool drained() const;
  void take_turn(std::unique_lock<Mutex>& lock);
  std::vector<Demand> gather_demands();
  void assign(std::vector<Claim> claims, const std::vector<Demand>& demands);
  void admit(Crew& crew, Claim claim);
  bool may_run_suspect() const;
  void run_suspect(std::unique_lock<Mutex>& lock);
  void start_job(Job job);
  void decline(const Job& job, std::optional<Duration> due_in, std::optional<std::string> error = {});

  // A job's own.
  void work(Jobs::iterator job);
  Report attempt(const Job& job) const;
  Duration retry_delay(size_t attempt) const;

  void count_messages();

  const QueueOptions options_;
  SidePool pool_;
  MessageTable table_;
  Mutex scraping_;  // Metrics take one connection at most, so the other is always the dispatcher's.
  Mutex stopping_once_;

  Mutex mutex_;
  ConditionVariable changed_;
  std::map<std::string, Crew> crews_;
  std::vector<Report> outcomes_;  // Not yet recorded.
  Jobs running_;
  Jobs ended_;
  Jobs suspects_;  // Claimed, and not yet started.
  bool suspect_runs_ = false;
  size_t workers_ = 0;
  Deadline next_poll_;
  Deadline next_heartbeat_;
  bool started_ = false;
  bool stopping_ = false;
  VirtualThread dispatcher_;
  StartReminder reminder_{"the queue has handlers, but runs no message until its start() is called"};

  std::optional<Result> counted_;  // The counter's, until it has ended.
  VirtualThread counter_;
};

}  // namespace eleventh::detail
