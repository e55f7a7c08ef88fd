#pragma once

#include <algorithm>
#include <deque>

#include "conformance/profiles/lifecycle/plan.h"

namespace eleventh::conformance::lifecycle {

// The model of a request's queue of executors. Open: the route's own, which stay together, may
// stand anywhere among those that were added before the queue started.
class Queue {
 public:
  explicit Queue(const Steps& own) : own_(own.begin(), own.end()) {}

  void add(const Steps& executors) {
    auto& part = started_ ? tail_ : early_;
    part.insert(part.end(), executors.begin(), executors.end());
  }

  // One that may run next, or null if the queue is empty.
  const Step* front() const {
    if (!early_.empty() && (!among_own_ || own_.empty())) {
      return early_.front();
    }
    return !own_.empty() ? own_.front() : !tail_.empty() ? tail_.front() : nullptr;
  }

  bool may_run(const Step* executor) const {
    return executor == front() || (!own_.empty() && executor == own_.front());
  }

  // `executor` must be one that may_run.
  void take(const Step* executor) {
    started_ = true;
    for (auto* part : {&early_, &own_, &tail_}) {
      if (!part->empty() && part->front() == executor) {
        among_own_ = part == &own_;
        part->pop_front();
      }
    }
  }

  // It waits in the queue, and was added while the queue ran.
  bool at_tail(const Step* executor) const {
    return std::find(tail_.begin(), tail_.end(), executor) != tail_.end();
  }

 private:
  std::deque<const Step*> early_;
  std::deque<const Step*> own_;
  std::deque<const Step*> tail_;
  bool started_ = false;
  bool among_own_ = false;
};

}  // namespace eleventh::conformance::lifecycle
