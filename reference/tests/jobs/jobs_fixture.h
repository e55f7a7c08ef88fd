// An empty database for each test, and ways to wait for what happens in it.
#pragma once

#include <atomic>
#include <mutex>

#include "eleventh/jobs/queue.h"
#include "eleventh/jobs/scheduler.h"
#include "eleventh/lifecycle/context.h"
#include "reference/tests/support.h"
#include "support/postgres.h"

namespace eleventh {

// What other threads have seen, in order.
template <class T>
class Seen {
 public:
  void add(T item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
  }
  std::vector<T> all() const {
    const std::lock_guard lock(mutex_);
    return items_;
  }
  bool reaches(size_t count) const {
    return eventually([&] { return all().size() >= count; });
  }

 private:
  mutable std::mutex mutex_;
  std::vector<T> items_;
};

// Holds jobs, and counts them.
struct Gate {
  void pass() {
    ++arrived;
    open.wait();
  }
  bool holds(size_t count) const {
    return eventually([&] { return arrived >= count; });
  }

  std::atomic<size_t> arrived = 0;
  Event open;
};

class JobsTest : public testing::Test {
 protected:
  JobsTest() {
    pool.script("drop schema public cascade; create schema public");
    set_log_sink([this](LogLevel, std::string_view line) { log_lines.add(std::string(line)); });
  }
  ~JobsTest() override { set_log_sink(nullptr); }

  static support::ThrowawayPostgres& database() {
    static support::ThrowawayPostgres shared;
    return shared;
  }

  std::unique_ptr<support::Process> start_process(const std::string& mode) {
    return std::make_unique<support::Process>(std::vector<std::string>{JOBS_PROCESS, database().url(), mode});
  }

  bool logged(std::string_view text) const {
    return eventually(
        [&] { return testing::Value(log_lines.all(), testing::Contains(HasSubstr(std::string(text)))); });
  }

  bool becomes_true(std::string_view sql) {
    return eventually([&] { return pool.query(sql).one().get<bool>(0); });
  }
  bool queue_empties() { return becomes_true("select count(*) = 0 from eleventh_messages"); }

  // Waits for a heartbeat after this call: `column` of `table` moves on.
  bool is_renewed(const std::string& table, const std::string& column) {
    const std::string sql = "select extract(epoch from max(" + column + ")) from " + table;
    Pool observer({.url = database().url()});
    const auto before = observer.query(sql).one().get<double>(0);
    return eventually([&] { return observer.query(sql).one().get<double>(0) > before; });
  }

  Seen<std::string> log_lines;
  Pool pool{{.url = database().url()}};
};

}  // namespace eleventh
