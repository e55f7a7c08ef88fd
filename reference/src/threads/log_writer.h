// The platform thread that delivers log entries, so that a full pipe or a slow sink holds up nobody else.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "eleventh/threads/log.h"
#include "eleventh/threads/time.h"

namespace eleventh::detail {

// How long the end of the process waits for the log.
inline constexpr Duration kLastWordsPatience = std::chrono::milliseconds(200);

// Thread-safe. Never destroyed, as virtual threads may log while the process exits.
class LogWriter {
 public:
  static LogWriter& instance();

  // Never waits for the output. The entry is the tag, then the text.
  void add(LogLevel level, const std::string& tag, const std::string& text);
  // Blocks until what has been added is out; false if that takes too long. Safe in a signal handler.
  static bool flush(Duration patience);
  // Blocks while the old sink is running.
  void set_sink(LogSink sink);

  // Since the process began.
  uint64_t dropped() const { return dropped_; }

 private:
  struct Entry {
    LogLevel level;
    std::string text;
    std::chrono::system_clock::time_point time = std::chrono::system_clock::now();
  };
  struct Repeats {
    size_t count = 0;
    Entry last;
  };

  LogWriter();
  // These need the lock.
  bool fold(const Entry& entry, size_t key);
  void end_folding_period();
  void enqueue(Entry entry);

  [[noreturn]] void run();
  void deliver(const std::vector<Entry>& entries);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Entry> queue_;
  size_t queued_bytes_ = 0;
  std::unordered_map<size_t, Repeats> repeats_;  // In this folding period, by the hash of the text.
  Deadline period_ends_ = kNever;
  std::atomic<uint64_t> dropped_ = 0;
  uint64_t dropped_reported_ = 0;

  std::mutex sink_mutex_;
  LogSink sink_;
};

}  // namespace eleventh::detail
