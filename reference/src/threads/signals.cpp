#include "threads/signals.h"

#include <semaphore.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <thread>

namespace eleventh::detail {
namespace {

// Apart from the carriers, so that a signal gets through when all of them are stuck.
sem_t arrived;
constinit std::array<std::atomic<bool>, NSIG> pending{};
constinit std::array<std::atomic<void (*)()>, NSIG> actions{};

void note_signal(int number) {
  const int saved = errno;
  pending[number] = true;
  sem_post(&arrived);
  errno = saved;
}

[[noreturn]] void relay_signals() {
  while (true) {
    sem_wait(&arrived);
    for (size_t number = 1; number < pending.size(); ++number) {
      if (pending[number].exchange(false)) std::thread(actions[number].load()).detach();
    }
  }
}

}  // namespace

void handle_signal(int number, void (*action)()) {
  static constinit std::once_flag started;
  std::call_once(started, [] {
    sem_init(&arrived, 0, 0);
    std::thread relay(relay_signals);
    pthread_setname_np(relay.native_handle(), "11th-signals");
    relay.detach();
  });
  struct sigaction handling{};
  sigaction(number, nullptr, &handling);
  // A shell ignores SIGQUIT in background jobs, to shield them from the keyboard; a dump harms nobody.
  if (handling.sa_handler != SIG_DFL && (number != SIGQUIT || handling.sa_handler != SIG_IGN)) return;
  actions[number] = action;
  handling.sa_handler = note_signal;
  handling.sa_flags = SA_RESTART | SA_ONSTACK;
  sigaction(number, &handling, nullptr);
}

}  // namespace eleventh::detail
