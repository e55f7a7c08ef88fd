// What the runtime's tests share.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <mutex>
#include <string>

#include "eleventh/threads/event.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/runtime.h"
#include "eleventh/threads/this_thread.h"
#include "eleventh/threads/virtual_thread.h"

namespace eleventh {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Property;
using testing::ThrowsMessage;

// Only ever reached by a test that is failing.
inline constexpr std::chrono::seconds kPatience = 40s;

// For a state that offers no event to wait on.
inline bool eventually(const std::function<bool()>& holds) {
  const Deadline deadline = deadline_after(kPatience);
  while (!holds() && Clock::now() < deadline) this_thread::sleep_for(1ms);
  return Clock::now() < deadline;
}

// Runs each test on one carrier, where blocking it would hang, and on several, where races show.
class OnCarriers : public testing::TestWithParam<size_t> {
 protected:
  void TearDown() override {
    EXPECT_TRUE(eventually([] { return Runtime::live_threads() == 0; }))
        << "a virtual thread was left behind";
  }
  const Runtime runtime_{{.carriers = GetParam()}};
};
#define RUN_ON_CARRIERS(suite) \
  INSTANTIATE_TEST_SUITE_P(Carriers, suite, testing::Values(1, 3), testing::PrintToStringParamName())

inline void on_virtual_thread(Task task) { VirtualThread(std::move(task)).join(); }

// Lines that any thread may add to.
class Journal {
 public:
  void add(std::string_view line) {
    const std::lock_guard lock(mutex_);
    text_.append(text_.empty() ? "" : " ").append(line);
  }
  std::string text() const {
    const std::lock_guard lock(mutex_);
    return text_;
  }
  bool gets(std::string_view part) const {
    return eventually([&] { return text().contains(part); });
  }

 private:
  mutable std::mutex mutex_;
  std::string text_;
};

class CapturedLog {
 public:
  CapturedLog() {
    set_log_sink([this](LogLevel, std::string_view message) { journal_.add(message); });
  }
  ~CapturedLog() { set_log_sink(nullptr); }

  std::string text() const {
    flush_log(kPatience);
    return journal_.text();
  }
  bool gets(std::string_view part) const { return journal_.gets(part); }

 private:
  Journal journal_;
};

}  // namespace eleventh
