// The profiles `queue` and `scheduler`.

#include "reference/adapter/jobs.h"

#include <filesystem>
#include <fstream>

#include "eleventh/threads/this_thread.h"
#include "eleventh/threads/thread_dump.h"
#include "reference/adapter/steps.h"

namespace eleventh::adapter {
namespace {

struct RunningQueue {
  explicit RunningQueue(Script& script)
      : plan(script.part<QueuePlan>()), queue(pool_of(script), plan.options) {
    for (const auto& [type, threads] : plan.options.thread_count) queue.handle(type, plan.handler);
    queue.start();
  }

  const QueuePlan& plan;
  Queue queue;
};

struct RunningScheduler {
  explicit RunningScheduler(Script& script)
      : plan(script.part<SchedulerPlan>()), scheduler(pool_of(script), plan.options) {
    const json::object& settings = script.spec().at("scheduler").as_object();
    for (const json::value& batch : settings.at("batches").as_array()) {
      scheduler.add(plan.names.at(text_at(batch.as_object(), "id")),
                    Schedule::every(milliseconds_at(settings, "every_ms")),
                    [this, &batch] { plan.run(batch.as_object()); });
    }
    scheduler.start();
  }

  const SchedulerPlan& plan;
  Scheduler scheduler;
};

// Found by name among all of the process's threads.
std::string kinds_of_threads(const std::string& role) {
  const auto has_role = [&](const std::string& name) {
    return name.contains(role == "clock" ? "scheduler" : "heartbeat");
  };
  std::string kinds;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    if (std::getline(std::ifstream(task.path() / "comm"), name) && has_role(name)) kinds += ",platform";
  }
  for (const ThreadInfo& thread : snapshot_threads().threads) {
    if (has_role(thread.name)) kinds += ",virtual";
  }
  return kinds.erase(0, 1);
}

}  // namespace

QueuePlan::QueuePlan(Script& script)
    : handler([&script](const Message& message) {
        Frame{script}.run(step_named(script, "steps", message.payload));
      }) {
  const json::object& settings = script.spec().at("queue").as_object();
  for (const auto& type : settings.at("threads").as_object())
    options.thread_count[type.key()] = type.value().to_number<size_t>();
  options.retries = number_at(settings, "retries");
  options.retry_delay = milliseconds_at(settings, "retry_ms");
  options.stale_after = milliseconds_at(settings, "stale_ms");
  options.poll_interval = milliseconds_at(settings, "poll_ms");
}

SchedulerPlan::SchedulerPlan(Script& script)
    : run([&script](const json::object& step) { Frame{script}.run(step); }) {
  const json::object& settings = script.spec().at("scheduler").as_object();
  for (const json::value& batch : settings.at("batches").as_array())
    names[text_at(batch.as_object(), "id")] = text_at(batch.as_object(), "batch");
  options.execute_threads = number_at(settings, "execute_threads");
  options.heartbeat_interval = milliseconds_at(settings, "heartbeat_ms");
  options.stale_after = milliseconds_at(settings, "stale_ms");
}

Queue& queue_of(Script& script) { return script.part<RunningQueue>().queue; }
Scheduler& scheduler_of(Script& script) { return script.part<RunningScheduler>().scheduler; }

void add_jobs(Dialect& dialect) {
  dialect.profiles.insert(dialect.profiles.end(), {"queue", "scheduler"});
  dialect.setups.emplace_back([](Script& script, json::object&) {
    if (script.spec().contains("queue")) queue_of(script);
    if (script.spec().contains("scheduler")) scheduler_of(script);
  });
  auto& actions = dialect.actions;
  actions["read_virtual"] = [](const json::object& action, const Frame& frame) {
    frame.report(action, this_thread::is_virtual());
  };
  actions["enqueue"] = [](const json::object& action, const Frame& frame) {
    queue_of(frame.script).enqueue(text_at(action, "type"), text_at(action, "payload"));
  };
  actions["count_dead"] = [](const json::object& action, const Frame& frame) {
    frame.report(action, queue_of(frame.script).counts(text_at(action, "type")).dead);
  };
  actions["list_threads"] = [](const json::object& action, const Frame& frame) {
    frame.report(action, json::string(kinds_of_threads(text_at(action, "role"))));
  };
  actions["read_heartbeat"] = [](const json::object& action, const Frame& frame) {
    const std::string& name = frame.script.part<SchedulerPlan>().names.at(text_at(action, "of"));
    const Result beat =
        pool_of(frame.script)
            .query("select coalesce(max(stale_at)::text, '') from eleventh_batches where name = $1", name);
    frame.report(action, json::string(beat.one().get<std::string>(0)));
  };
}

}  // namespace eleventh::adapter
