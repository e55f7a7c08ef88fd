// What an app's queue and scheduler are made from. A mutant changes a plan before it is carried out.
#pragma once

#include "eleventh/jobs/queue.h"
#include "eleventh/jobs/scheduler.h"
#include "reference/adapter/pool.h"

namespace eleventh::adapter {

struct QueuePlan {
  explicit QueuePlan(Script& script);

  QueueOptions options;
  Queue::Handler handler;
};

struct SchedulerPlan {
  explicit SchedulerPlan(Script& script);

  SchedulerOptions options;
  std::map<std::string, std::string> names;  // By the id of the batch's step.
  std::function<void(const json::object& step)> run;
};

Queue& queue_of(Script& script);
Scheduler& scheduler_of(Script& script);

}  // namespace eleventh::adapter
