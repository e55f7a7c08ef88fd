// No wake-up is lost, though sockets are watched for edges and a short read is taken to have left nothing.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "eleventh/threads/semaphore.h"
#include "reference/src/threads/descriptor.h"
#include "reference/tests/support.h"

namespace eleventh {
namespace {

using detail::Descriptor;
using detail::Ready;

class Sockets : public OnCarriers {
 protected:
  Sockets() : peer_(socket(AF_INET, SOCK_STREAM, 0)) {
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* address = reinterpret_cast<sockaddr*>(&loopback);
    socklen_t size = sizeof loopback;
    EXPECT_TRUE(bind(listener, address, size) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, address, &size) == 0 && connect(peer_, address, size) == 0);
    ours_.emplace(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK));
    close(listener);
  }
  ~Sockets() override { close(peer_); }

  void peer_sends(std::string_view bytes, int flags = 0) const {
    ASSERT_EQ(send(peer_, bytes.data(), bytes.size(), flags), std::ssize(bytes));
  }

  // Waits first, as a connection does for its next request.
  std::string wait_and_read(size_t most = 100) {
    std::string bytes(most, '\0');
    while (ours_->wait(Ready::read, "the test", deadline_after(kPatience))) {
      if (const ssize_t size = ours_->receive(bytes); size >= 0) return bytes.substr(0, size);
    }
    return "(silence)";
  }

  const int peer_;
  std::optional<Descriptor> ours_;
};

TEST_P(Sockets, WhatAFullBufferLeftBehindIsStillRead) {
  peer_sends("abcdef");
  on_virtual_thread([&] {
    EXPECT_EQ(wait_and_read(3), "abc");
    EXPECT_EQ(wait_and_read(3), "def");
    EXPECT_FALSE(ours_->wait(Ready::read, "nothing", deadline_after(1ms)));
    peer_sends("g");
    EXPECT_EQ(wait_and_read(3), "g");
  });
}

TEST_P(Sockets, AnEndThatCameWithTheLastBytesIsSeen) {
  peer_sends("last", MSG_MORE);
  shutdown(peer_, SHUT_WR);
  on_virtual_thread([&] {
    EXPECT_EQ(wait_and_read(), "last");
    EXPECT_EQ(wait_and_read(), "");
  });
}

TEST_P(Sockets, AnUrgentByteHidesNothingBehindIt) {
  peer_sends("before!", MSG_OOB);
  peer_sends("after");
  on_virtual_thread([&] {
    EXPECT_EQ(wait_and_read(), "before");
    EXPECT_EQ(wait_and_read(), "after");
  });
}

TEST_P(Sockets, OneFollowsItsReadersFromCarrierToCarrier) {
  for (int turn = 0; turn < 300; ++turn) {
    const auto read = [&] { EXPECT_EQ(wait_and_read(), std::to_string(turn)); };
    VirtualThread reader;
    if (turn % 5 != 0) reader = VirtualThread(read);
    peer_sends(std::to_string(turn));
    turn % 5 != 0 ? reader.join() : read();
  }
}

TEST_P(Sockets, APlatformThreadIsServedThoughTheCarrierWaitsForIt) {
  on_virtual_thread([&] {
    peer_sends("first");
    EXPECT_EQ(wait_and_read(), "first");
    peer_sends("second");
    std::thread([&] { EXPECT_EQ(wait_and_read(), "second"); }).join();
  });
}

TEST_P(Sockets, AWriterAndAReaderWaitApart) {
  std::array<char, 65536> bytes{};
  while (send(ours_->fd(), bytes.data(), bytes.size(), 0) > 0) {
  }
  Event writable;
  const VirtualThread writer([&] {
    EXPECT_TRUE(ours_->wait(Ready::write, "room", deadline_after(kPatience)));
    writable.set();
  });
  on_virtual_thread([&] { EXPECT_FALSE(ours_->wait(Ready::read, "nothing", deadline_after(1ms))); });
  peer_sends("news");
  on_virtual_thread([&] { EXPECT_EQ(wait_and_read(), "news"); });
  while (!writable.wait_for(1ms)) recv(peer_, bytes.data(), bytes.size(), MSG_DONTWAIT);
}

// The duplicate stands for a child process's, which keeps the socket in the kernel's watch list.
TEST_P(Sockets, OneMayBeDestroyedOnAnyThreadWhileEventsArrive) {
  for (int turn = 0; turn < 300; ++turn) {
    auto duplicate = std::make_unique<Descriptor>(dup(ours_->fd()));
    peer_sends("x");
    on_virtual_thread([&] { EXPECT_TRUE(duplicate->wait(Ready::read, "x", deadline_after(kPatience))); });
    peer_sends("y");
    turn % 2 == 0 ? duplicate.reset() : on_virtual_thread([&] { duplicate.reset(); });
  }
}

// Each of the two is woken from outside while the other runs, so the carrier always has work and never
// sleeps.
using SocketsOnOneCarrier = Sockets;
INSTANTIATE_TEST_SUITE_P(Carriers, SocketsOnOneCarrier, testing::Values(1));

TEST_P(SocketsOnOneCarrier, OneIsServedWhileItsCarrierIsKeptBusyFromOutside) {
  std::atomic<bool> served = false;
  std::atomic<int> wanted = -1;
  std::array<Semaphore, 2> turns{Semaphore(1), Semaphore(0)};
  std::atomic<int> rounds = 0;
  const auto take_turns = [&](int self) {
    while (!served) {
      if (!turns[self].try_acquire_for(1s)) continue;
      ++rounds;
      wanted = 1 - self;
      while (wanted >= 0 && !served) std::this_thread::yield();
    }
  };
  const VirtualThread reader([&] { served = wait_and_read() == "x"; });
  const VirtualThread first([&] { take_turns(0); });
  const VirtualThread second([&] { take_turns(1); });
  for (bool sent = false; !served && rounds < 5000; std::this_thread::yield()) {
    if (wanted < 0) continue;
    if (rounds > 10 && !std::exchange(sent, true)) peer_sends("x");
    turns[wanted].release();
    wanted = -1;
  }
  EXPECT_TRUE(served.exchange(true));
  for (Semaphore& turn : turns) turn.release();
}

RUN_ON_CARRIERS(Sockets);

// As a static HttpClient's connections do.
TEST(Descriptors, OneMayOutliveTheRuntimeThatWatchedIt) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  for (const size_t carriers : {3, 1, 2}) {
    const Runtime runtime({.carriers = carriers});
    ASSERT_TRUE(ours.wait(Ready::write, "room", deadline_after(kPatience)));
  }
}

}  // namespace
}  // namespace eleventh
