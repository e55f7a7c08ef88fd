// "Once sent, it stops." This type alone decides it: the runtime hands it each step, and never asks.
#pragma once

#include <stdexcept>

namespace eleventh {

class AlreadySent : public std::logic_error {
 public:
  AlreadySent() : std::logic_error("the response has been sent already") {}
};

class Stage {
 public:
  // Every way of sending starts here, before its first byte.
  void begin_send() {
    if (sent_) throw AlreadySent();
    sent_ = true;
  }

  // Runs a step up to the send, unless the response has gone. Returns whether it ran.
  template <class Step>
  bool run(Step&& step) {
    if (sent_) return false;
    step();
    return true;
  }

  // Error hooks stop at the one that sends. If the response had gone before the error, all get to see it.
  template <class Hooks, class Call>
  void run_error_hooks(const Hooks& hooks, Call&& call) {
    const bool sent_before = sent_;
    for (const auto& hook : hooks) {
      if (sent_ != sent_before) return;
      call(hook);
    }
  }

  // For apps.
  bool sent() const { return sent_; }

 private:
  bool sent_ = false;
};

}  // namespace eleventh
