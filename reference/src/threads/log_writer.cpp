#include "threads/log_writer.h"

#include <spdlog/pattern_formatter.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "threads/os_wait.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostQueuedBytes = 4UL << 20;
// Between two deliveries, so that an access log costs no wake-up for each request.
constexpr Duration kGatheringTime = 1ms;
constexpr Duration kFoldingPeriod = 1s;
constexpr size_t kRepeatsShown = 20;       // In each period.
constexpr size_t kMostTextsFolded = 4096;  // Bounds the memory of a period.

constinit std::atomic<uint64_t> entries_queued = 0;
constinit std::atomic<uint64_t> entries_delivered = 0;
constinit thread_local bool is_writer = false;

// Complaints that differ only in their tags and numbers are one flood. Information may be all in those.
size_t folding_key(LogLevel level, const std::string& tag, std::string text) {
  if (level == LogLevel::info) return std::hash<std::string>()(tag + text);
  std::erase_if(text, [](char byte) { return byte >= '0' && byte <= '9'; });
  return std::hash<std::string>()(text);
}

spdlog::level::level_enum spdlog_level(LogLevel level) {
  if (level == LogLevel::info) return spdlog::level::info;
  return level == LogLevel::warning ? spdlog::level::warn : spdlog::level::err;
}

// Not through stdio, whose lock exit() would wait for.
void write_to_standard_error(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(STDERR_FILENO, text.data(), text.size()));
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      std::this_thread::sleep_for(10ms);
    } else {
      return;
    }
  }
}

// The last entries before a crash are the ones that explain it.
void flush_before_the_end() {
  std::atexit([] { LogWriter::flush(kLastWordsPatience); });
  for (const int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL}) {
    struct sigaction handling{};
    sigaction(number, nullptr, &handling);
    if (handling.sa_handler != SIG_DFL) continue;
    handling.sa_handler = [](int received) {
      LogWriter::flush(kLastWordsPatience);
      raise(received);
    };
    handling.sa_flags = SA_RESETHAND | SA_ONSTACK;
    sigaction(number, &handling, nullptr);
  }
}

}  // namespace

LogWriter& LogWriter::instance() {
  static constinit std::atomic<LogWriter*> writer = nullptr;
  static constinit std::mutex starting;
  if (LogWriter* running = writer.load(std::memory_order_acquire)) return *running;
  const std::lock_guard lock(starting);
  [[maybe_unused]] static const int once = [] {
    flush_before_the_end();
    // The thread does not survive a fork, so the child starts one of its own.
    return pthread_atfork(nullptr, nullptr, [] {
      writer = nullptr;
      entries_delivered = entries_queued.load();
    });
  }();
  if (writer == nullptr) writer = new LogWriter;
  return *writer;
}

LogWriter::LogWriter() {
  std::thread thread([this] { run(); });
  pthread_setname_np(thread.native_handle(), "11th-log");
  thread.detach();
}

void LogWriter::add(LogLevel level, const std::string& tag, const std::string& text) {
  Entry entry{level, tag + text};
  const size_t key = folding_key(level, tag, text);
  const std::lock_guard lock(mutex_);
  if (!fold(entry, key)) enqueue(std::move(entry));
}

bool LogWriter::fold(const Entry& entry, size_t key) {
  if (Clock::now() >= period_ends_) end_folding_period();
  if (period_ends_ == kNever) period_ends_ = deadline_after(kFoldingPeriod);
  if (repeats_.size() == kMostTextsFolded && !repeats_.contains(key)) return false;
  Repeats& repeats = repeats_[key];
  if (++repeats.count <= kRepeatsShown) return false;
  repeats.last = entry;
  return true;
}

void LogWriter::end_folding_period() {
  period_ends_ = kNever;
  for (const auto& [key, repeats] : std::exchange(repeats_, {})) {
    if (repeats.count <= kRepeatsShown) continue;
    enqueue({repeats.last.level,
             fmt::format("{} more like this: {}", repeats.count - kRepeatsShown, repeats.last.text)});
  }
}

void LogWriter::enqueue(Entry entry) {
  if (queued_bytes_ >= kMostQueuedBytes) {
    ++dropped_;
    return;
  }
  queued_bytes_ += sizeof entry + entry.text.size();
  queue_.push_back(std::move(entry));
  ++entries_queued;
  changed_.notify_one();
}

bool LogWriter::flush(Duration patience) {
  const uint64_t wanted = entries_queued;
  const Deadline deadline = deadline_after(patience);
  while (entries_delivered < wanted) {
    if (is_writer || Clock::now() >= deadline) return false;
    std::this_thread::sleep_for(100us);
  }
  return true;
}

void LogWriter::set_sink(LogSink sink) {
  std::unique_lock lock(mutex_);
  end_folding_period();
  lock.unlock();
  flush(1s);
  const std::lock_guard sink_lock(sink_mutex_);
  sink_ = std::move(sink);
}

void LogWriter::run() {
  is_writer = true;
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  std::unique_lock lock(mutex_);
  while (true) {
    if (queue_.empty()) changed_.wait_until(lock, within_reach(period_ends_));
    if (Clock::now() >= period_ends_) end_folding_period();
    std::vector<Entry> entries = std::exchange(queue_, {});
    const size_t taken = entries.size();
    queued_bytes_ = 0;
    if (const uint64_t lost = dropped_ - std::exchange(dropped_reported_, dropped_); lost > 0) {
      entries.push_back(
          {LogLevel::warning, fmt::format("{} log entries were dropped, as the output was too slow", lost)});
    }
    lock.unlock();
    deliver(entries);
    entries_delivered += taken;
    if (taken > 0) std::this_thread::sleep_for(kGatheringTime);
    lock.lock();
  }
}

void LogWriter::deliver(const std::vector<Entry>& entries) {
  std::unique_lock lock(sink_mutex_);
  if (sink_) {
    for (const Entry& entry : entries) {
      try {
        sink_(entry.level, entry.text);
      } catch (...) {
        write_to_standard_error("the log's sink failed: " + describe() + "\n");
      }
    }
    return;
  }
  lock.unlock();
  static auto& formatter = *new spdlog::pattern_formatter;
  spdlog::memory_buf_t lines;
  for (const Entry& entry : entries)
    formatter.format({entry.time, {}, "eleventh", spdlog_level(entry.level), entry.text}, lines);
  write_to_standard_error({lines.data(), lines.size()});
}

}  // namespace eleventh::detail
