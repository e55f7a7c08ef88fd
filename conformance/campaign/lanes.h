#pragma once

#include <deque>
#include <functional>

#include "conformance/engine/environment.h"

namespace eleventh::conformance {

// Processes of the subject that try cases side by side, each with an environment of its own.
class Lanes {
 public:
  Lanes(const Target& target, Timing timing, const std::set<std::string_view>& selected, int most);

  Environment& first() { return first_; }
  // The one in which `work` threw, or else the first.
  Environment& at_fault() { return *at_fault_; }

  // Calls `work` once in each of up to `count` lanes, all at the same time, and rethrows the first exception.
  // A subject that cannot be started twice, such as one with a fixed port, has one lane.
  void side_by_side(int count, const std::function<void(Environment&)>& work);

 private:
  void start_others();

  Environment first_;
  std::deque<Environment> others_;
  int unstarted_;
  Environment* at_fault_ = &first_;
};

}  // namespace eleventh::conformance
