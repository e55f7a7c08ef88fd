// The one place that stops things, in the reverse of the order in which they started.
//
//   Shutdown::global().add("my worker", [&] { worker.stop(); });
//   return Shutdown::wait_for_signal();
//
// Pools, servers, queues and schedulers add themselves.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "eleventh/threads/mutex.h"
#include "eleventh/threads/task.h"

namespace eleventh {

// Thread-safe.
class Shutdown {
 public:
  using Id = uint64_t;

  // Once this has been used, SIGTERM and SIGINT run it, unless the program handles them itself. The process
  // then ends, or wait_for_signal() returns. A second signal ends it at once. If it is still there shortly
  // after drain_limit(), it logs what is stuck and exits with status 1, within 2 s of that limit.
  static Shutdown& global();
  // Parks until a signal has run global(). Returns an exit status: 0, or 1 if a part failed to stop.
  // Say in `announce` that the program is ready: a signal sent in answer is then sure to end this call, and
  // not the process.
  static int wait_for_signal(Task announce = [] {});

  // Until when a part that begins to drain now may do so: for its own limit, but not past that of a signal.
  static Deadline drain_deadline(Duration own_limit);

  // State a `drain_limit` if the part's work may need time to finish.
  Id add(std::string name, Task stop, std::optional<Duration> drain_limit = std::nullopt);
  // Forgets a part without stopping it. Parks while another thread is stopping that part.
  void remove(Id id);

  // Stops the parts added after `mark`, newest first and once each. One that throws is logged and stops none
  // of the rest. Returns the names of those that threw. May park.
  std::vector<std::string> run(Id mark = 0);
  // The longest that a part has stated, or 15 s if none has.
  Duration drain_limit() const;
  // Empty if there is none.
  std::string part_being_stopped() const;
  // The id of the last part added so far.
  Id mark() const;
  // While the result is held, only the calling thread can run(). May park.
  [[nodiscard]] std::unique_lock<Mutex> postpone() { return std::unique_lock(running_); }

 private:
  struct Part {
    Id id;
    std::string name;
    Task stop;
    std::optional<Duration> drain_limit;
  };

  Mutex running_;
  mutable detail::SpinLock state_;
  detail::WaitQueue removers_;
  std::vector<Part> parts_;
  Id last_id_ = 0;
  Id stopping_ = 0;
  std::string stopping_name_;
  detail::Thread* stopper_ = nullptr;
};

// Keeps a part in a Shutdown while its owner exists.
class ShutdownEntry {
 public:
  // A null `shutdown` means Shutdown::global().
  ShutdownEntry(Shutdown* shutdown, std::string name, Task stop,
                std::optional<Duration> drain_limit = std::nullopt)
      : shutdown_(shutdown != nullptr ? *shutdown : Shutdown::global()),
        id_(shutdown_.add(std::move(name), std::move(stop), drain_limit)) {}
  ~ShutdownEntry() { shutdown_.remove(id_); }
  ShutdownEntry(const ShutdownEntry&) = delete;
  ShutdownEntry& operator=(const ShutdownEntry&) = delete;

 private:
  Shutdown& shutdown_;
  Shutdown::Id id_;
};

}  // namespace eleventh
