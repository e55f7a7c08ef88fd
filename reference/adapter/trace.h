// The log of one app's events, and its gates. Thread-safe.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "eleventh/threads/condition_variable.h"
#include "eleventh/threads/event.h"
#include "reference/adapter/dialect.h"

namespace eleventh::adapter {

class Trace {
 public:
  void record(std::string_view request, std::string_view event, std::string_view name = {},
              json::object fields = {});
  // The reply to the control message `events`. Parks until there is an event past `from`, or for `wait`.
  std::string read(size_t from, Duration wait);

  // Records `waiting`, and parks until the gate is open.
  void wait(const std::string& request, const std::string& gate);
  void open(const std::string& request, const std::string& gate);
  // Opens every gate for good, so that the requests of a replaced app can end.
  void retire();

 private:
  Mutex mutex_;
  ConditionVariable changed_;
  std::vector<std::string> events_;
  std::map<std::pair<std::string, std::string>, Event> gates_;
  bool retired_ = false;
};

}  // namespace eleventh::adapter
