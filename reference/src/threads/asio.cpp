#include "eleventh/asio.h"

#include <pthread.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <mutex>
#include <thread>

#include "eleventh/threads/log.h"

namespace eleventh {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

// Never destroyed, as a static object may own a socket.
asio::io_context& start_context() {
  auto& context = *new asio::io_context(1);
  std::thread thread([&context, work = asio::make_work_guard(context)] {
    while (!run_logged("an Asio handler", [&] { context.run(); })) {
    }
  });
  pthread_setname_np(thread.native_handle(), "11th-asio");
  thread.detach();
  return context;
}

}  // namespace

AsioExecutor asio_executor() {
  static asio::io_context& context = start_context();
  return context.get_executor();
}

namespace detail {

void AsioWait::run(const Blocking& token, Task start) {
  if (asio_executor().running_in_this_thread())
    throw std::logic_error("an Asio handler cannot use eleventh::blocking, as it would wait for itself");
  this_thread::check_cancelled();
  const auto time_out = [&] { return TimedOut(std::string("timed out waiting for ") + token.awaited); };
  if (Clock::now() >= token.deadline) throw time_out();

  asio::post(asio_executor(), [this, &start] {
    try {
      start();
    } catch (...) {
      failure_to_start_ = std::current_exception();
    }
  });
  try {
    if (!wait_until(token.deadline, token.awaited)) throw time_out();
  } catch (...) {
    interruption_ = std::current_exception();
  }
  if (interruption_) interrupt_and_wait(token.awaited);
  if (failure_to_start_) std::rethrow_exception(failure_to_start_);
}

bool AsioWait::wait_until(Deadline deadline, const char* awaited) {
  std::unique_lock lock(mutex_);
  return finished_ || waiter_.wait(lock, awaited, deadline);
}

// The operation uses the caller's buffers, so it must end first. A composed one can miss a signal that comes
// between two of its steps, hence the repeats.
void AsioWait::interrupt_and_wait(const char* awaited) {
  const CancelShield shield;
  for (Duration pause = 2ms;; pause = std::min<Duration>(2 * pause, 1s)) {
    asio::post(asio_executor(), [self = shared_from_this()] {
      if (!self->finishing_) self->cancellation_.emit(asio::cancellation_type::terminal);
    });
    if (wait_until(deadline_after(pause), awaited)) return;
  }
}

void AsioWait::throw_if_interrupted() const {
  if (interruption_) std::rethrow_exception(interruption_);
}

// In a turn of its own, so that the operation has unwound before its caller can destroy the I/O object.
void AsioWait::finish() noexcept {
  finishing_ = true;
  asio::post(asio_executor(), [self = shared_from_this()] {
    const std::lock_guard lock(self->mutex_);
    self->finished_ = true;
    self->waiter_.wake_one();
  });
}

}  // namespace detail
}  // namespace eleventh
