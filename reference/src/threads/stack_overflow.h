// Names the virtual thread that ran into its stack's guard, before the process dies of it.
#pragma once

#include <csignal>
#include <memory>

namespace eleventh::detail {

// Installs the handler, once. Every fault then goes on to the handler that was there before.
void report_stack_overflows();

// Gives the calling OS thread a stack for signal handlers, as an overflowed one has no room for them.
class SignalStack {
 public:
  SignalStack();
  ~SignalStack();
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;

 private:
  std::unique_ptr<char[]> memory_;
  stack_t previous_{};
};

}  // namespace eleventh::detail
