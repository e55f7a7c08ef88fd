// A child process in a group of its own, which never outlives its owner.
//
//   Process server({"eleventh-reference", "serve", "--port", "0"});
//   std::optional<std::string> announcement = server.read_line(10s);
#pragma once

#include <sys/types.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace eleventh::support {

struct ProcessOptions {
  std::vector<std::string> environment;  // "NAME=value", over this process's own.
  bool share_output = false;             // Write to this process's stdout and stderr instead of capturing.
};

// Thread-safe. Both outputs are drained all the time, so the child never blocks on them.
class Process {
 public:
  using Timeout = std::chrono::milliseconds;
  static constexpr size_t kMaxOutput = 16UL << 20;  // For each stream; past it the older half is dropped.

  // Searches PATH. The child has default signal handling and no input.
  // Throws std::system_error if it cannot be started.
  explicit Process(std::vector<std::string> command, ProcessOptions options = {});
  // Kills the whole group. For a graceful end, call stop() first.
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }

  // Takes the next line of stdout, without its line end. Nothing on timeout, or once the child has gone.
  std::optional<std::string> read_line(Timeout timeout);
  // What read_line() has not taken.
  std::string output() const;
  std::string error_output() const;
  bool wait_for_error_output(std::string_view text, Timeout timeout);

  // Signals the child alone.
  void signal(int number);
  // The exit status, or 128 plus the signal that ended it. Nothing while it still runs.
  std::optional<int> wait(Timeout timeout);
  // SIGTERM to the group, and SIGKILL after `grace`. Returns the exit status.
  int stop(Timeout grace = std::chrono::seconds(5));

 private:
  void drain(int out, int err);

  pid_t pid_ = -1;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::string output_;
  std::string error_output_;
  std::optional<int> status_;
  std::thread parent_;
};

struct Finished {
  int status;
  std::string output;
  std::string error_output;
};

// Runs a command to its end. Throws std::runtime_error, with its stderr, if that takes too long.
Finished run(std::vector<std::string> command, Process::Timeout timeout = std::chrono::seconds(100),
             ProcessOptions options = {});

}  // namespace eleventh::support
