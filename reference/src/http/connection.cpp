#include "http/connection.h"

#include <sys/socket.h>

#include <system_error>

#include "eleventh/threads/this_thread.h"
#include "threads/descriptor.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostGathered = 32UL << 10;
constexpr size_t kMostCopied = 4UL << 10;  // A larger tail is cheaper to send from where it is.

}  // namespace

std::optional<size_t> Connection::try_receive() {
  const std::optional<size_t> size = socket.try_read(input.prepare());
  input.commit(size.value_or(0));
  return size;
}

bool Connection::receive(Deadline deadline) {
  flush();
  const Duration left = deadline - Clock::now();
  if (left <= Duration::zero()) throw TimedOut("the client took too long");
  const size_t size = socket.read(input.prepare(), left);
  input.commit(size);
  return size > 0;
}

void Connection::flush(std::string_view tail) {
  if (broken_) throw ClientGone();
  if (tail.size() <= kMostCopied) output.append(std::exchange(tail, {}));
  if (output.empty() && tail.empty()) return;
  if (const size_t sent = departure.before_write()) output.erase(0, sent);
  const Override flushing(flushing_, true);
  broken_ = true;  // Stays so after any exception, as part of a response may have gone.
  try {
    socket.write(output, tail, forever_if_zero(server.options.write_timeout));
  } catch (const std::system_error&) {
    throw ClientGone();
  } catch (const TimedOut&) {
    throw ClientGone();
  }
  broken_ = false;
  output.clear();
}

void Connection::flush_soon(std::string_view tail) {
  if (broken_ || output.size() + tail.size() >= kMostGathered) return flush(tail);
  output.append(tail);
}

void Connection::try_flush() noexcept {
  if (flushing_ || broken_ || output.empty()) return;
  output.erase(0, departure.before_write());
  try {
    output.erase(0, socket.try_write(output));
  } catch (const std::system_error&) {
    broken_ = true;
  }
}

Deadline Connection::before_park() noexcept {
  try_flush();
  return output.empty() || broken_ ? kNever : deadline_after(20ms);
}

void Connection::shrink() {
  output.shrink_to_fit();
  release_unused_stack();
}

void Connection::linger() noexcept {
  if (body_open && !http11) {
    // Without chunks, only a reset tells a failed body from a whole one.
    const ::linger reset{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket.descriptor().fd(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    return;
  }
  try {
    flush();
    if (client_is_done && input.empty()) return;
    socket.shutdown_sending();
    const Deadline patience = deadline_after(server.phase == ServerStatus::Phase::draining ? 250ms : 2s);
    do {
      input.consume(input.view().size());
    } while (receive(patience));
  } catch (const std::exception&) {
    // The connection is being closed anyway.
  }
}

}  // namespace eleventh::detail
