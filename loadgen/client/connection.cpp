#include "loadgen/client/connection.h"

#include <sys/epoll.h>

namespace eleventh::loadgen {

using Io = Socket::Status;

Connection::Connection(EventLoop& loop, const Target& target, Observer& observer, bool narrow)
    : loop_(&loop),
      target_(&target),
      observer_(&observer),
      reader_(observer),
      head_request_(target.request().method == "HEAD"),
      narrow_(narrow) {}

void Connection::request(std::uint64_t user) {
  request_ = target_->wire().render(user, scratch_);
  reader_.expect(head_request_);
  if (state_ != State::kIdle) {
    dial();
    return;
  }
  reused_ = true;
  state_ = State::kExchanging;
  unsent_ = request_;
  flush();
}

void Connection::dial() {
  close();
  socket_.open(*target_, narrow_);
  state_ = State::kDialing;
  reused_ = false;
  unsent_ = request_;
  watched_ = EPOLLOUT;
  loop_->watch(socket_.fd(), *this, watched_);
}

// Among thousands of connections, an answer can wait a long time for its turn in poll().
void Connection::redial_if_unanswered() {
  if (dialing() && !socket_.connect_ended()) {
    dial();
  }
}

void Connection::withhold() { withheld_ = request_.size() - request_.find("\r\n\r\n") - 2; }

void Connection::release() {
  withheld_ = 0;
  if (state_ == State::kExchanging) {
    flush();
  }
}

void Connection::close() {
  socket_.close();
  state_ = State::kClosed;
}

void Connection::send(std::string_view bytes) {
  // Nothing is queued behind a blocked write: a server that reads nothing needs no pong.
  if (state_ == State::kExchanging && unsent_.empty()) {
    scratch_ = bytes;
    unsent_ = scratch_;
    flush();
  }
}

void Connection::pause(bool paused) {
  if (state_ == State::kExchanging && unsent_.empty()) {
    want(paused ? 0U : std::uint32_t{EPOLLIN});
  }
}

void Connection::on_ready(std::uint32_t events) {
  if (state_ == State::kDialing || state_ == State::kHandshaking) {
    establish();
    return;
  }
  if ((events & EPOLLOUT) != 0) {
    flush();
  }
  if (events != EPOLLOUT) {
    receive();
  }
}

void Connection::establish() {
  Io status = state_ == State::kDialing ? socket_.finish_connect() : Io::kDone;
  if (status == Io::kDone) {
    state_ = State::kHandshaking;
    status = socket_.handshake();
  }
  if (status == Io::kWantRead || status == Io::kWantWrite) {
    want(status == Io::kWantRead ? EPOLLIN : EPOLLOUT);
  } else if (status == Io::kDone) {
    state_ = State::kExchanging;
    flush();
    observer_->on_connected();
  } else {
    fail(status == Io::kClosed ? "connection closed in the TLS handshake" : socket_.error());
  }
}

// A failed write is left for receive() to find, since the server may have answered first.
void Connection::flush() {
  Socket::Result result{Io::kDone};
  while (unsent_.size() > withheld_ && result.status == Io::kDone) {
    result = socket_.write(unsent_.substr(0, unsent_.size() - withheld_));
    unsent_.remove_prefix(result.bytes);
  }
  want(result.status == Io::kWantWrite ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

void Connection::receive() {
  const auto [status, size] = socket_.read(loop_->buffer());
  if (status == Io::kWantRead || status == Io::kWantWrite) {
    return;
  }
  if (state_ == State::kIdle) {
    close();
    observer_->on_idle_close();
    return;
  }
  if (status == Io::kFailed) {
    fail(socket_.error());
    return;
  }
  switch (size > 0 ? reader_.feed({loop_->buffer().data(), size}) : reader_.feed_end()) {
    case ResponseReader::Status::kNeedMore:
      observer_->on_read();
      break;
    case ResponseReader::Status::kFailed:
      fail(reader_.error());
      break;
    case ResponseReader::Status::kComplete:
      state_ = State::kIdle;
      if (!reader_.reusable() || !unsent_.empty()) {
        close();
      }
      observer_->on_complete();
  }
}

void Connection::fail(const std::string& reason) {
  if (reused_ && !reader_.started()) {
    dial();
    observer_->on_resend();
  } else {
    close();
    observer_->on_failure(reason);
  }
}

void Connection::want(std::uint32_t events) {
  if (events != watched_) {
    watched_ = events;
    loop_->rewatch(socket_.fd(), *this, events);
  }
}

}  // namespace eleventh::loadgen
