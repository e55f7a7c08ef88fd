// Another process on the same database: jobs_process URL record|hang|crash|tick
//
// It prints "ready", then the payload of each "job" message, or with `tick` each slot of a batch. After that,
// `hang` never ends the job, and `crash` kills the process for the payload "poison" and is slow for the rest.
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "eleventh/jobs/queue.h"
#include "eleventh/jobs/scheduler.h"
#include "eleventh/threads/runtime.h"
#include "eleventh/threads/this_thread.h"

using namespace eleventh;
using namespace std::chrono_literals;

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string mode = argv[2];
  Mutex output;
  const auto print = [&](const std::string& line) {
    const std::lock_guard lock(output);
    std::cout << line << '\n' << std::flush;
  };
  const auto work = [&](const std::string& line) {
    print(line);
    if (mode == "crash" && line == "poison") kill(getpid(), SIGKILL);
    if (mode == "crash") this_thread::sleep_for(20ms);
    if (mode == "hang") this_thread::sleep_for(1h);
  };

  const Runtime runtime({.carriers = 2});
  Pool pool({.url = argv[1]});
  Queue queue(pool, {.thread_count = {{"job", 4}},
                     .retries = 1,
                     .stale_after = mode == "record" ? Duration(10min) : 200ms,
                     .poll_interval = 10ms});
  queue.handle("job", [&](const Message& message) { work(message.payload); });
  Scheduler scheduler(pool, {.heartbeat_interval = 50ms, .stale_after = 200ms});
  if (mode == "tick" || mode == "hang") {
    scheduler.add(mode, Schedule::every(20ms), [&](Instant slot) {
      work(mode == "tick" ? std::to_string(slot.time_since_epoch().count()) : "batch");
    });
  }
  std::unique_lock ready_comes_first(output);
  queue.start();
  scheduler.start();
  return Shutdown::wait_for_signal([&] {
    print("ready");
    ready_comes_first.unlock();
  });
}
