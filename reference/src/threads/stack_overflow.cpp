#include "threads/stack_overflow.h"

#include <unistd.h>

#include <mutex>

#include "threads/fiber.h"
#include "threads/log_writer.h"
#include "threads/stack_pool.h"

namespace eleventh::detail {
namespace {

constexpr size_t kSignalStackSize = 128UL << 10;

struct sigaction previous_handler;

void say(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

void on_fault(int number, siginfo_t* fault, void* /*context*/) {
  LogWriter::flush(kLastWordsPatience);
  const Fiber* fiber = Fiber::current();
  const char* address = static_cast<char*>(fault->si_addr);
  if (fiber != nullptr && address < fiber->stack && address >= fiber->stack - StackPool::kGuardSize) {
    say("eleventh: stack overflow in virtual thread '");
    say(fiber->name);
    say(fiber->activity.empty() ? "'" : "' during ");
    say(fiber->activity);
    say("; use less stack, or raise threads.stack_size\n");
  }
  // A real fault happens again on return; one that was sent must be sent again.
  sigaction(number, &previous_handler, nullptr);
  if (fault->si_code <= 0) raise(number);
}

}  // namespace

void report_stack_overflows() {
  static constinit std::once_flag installed;
  std::call_once(installed, [] {
    struct sigaction handling{};
    handling.sa_sigaction = on_fault;
    handling.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &handling, &previous_handler);
  });
}

SignalStack::SignalStack() : memory_(std::make_unique_for_overwrite<char[]>(kSignalStackSize)) {
  const stack_t stack{.ss_sp = memory_.get(), .ss_size = kSignalStackSize};
  sigaltstack(&stack, &previous_);
}

SignalStack::~SignalStack() { sigaltstack(&previous_, nullptr); }

}  // namespace eleventh::detail
