#include "loadgen/client/visit.h"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "fixtures/launch/loopback_port.h"

namespace eleventh::loadgen {
namespace {

TEST(Visit, KeepsAnAnsweredConnectionThatTheLoopHasNotSeenYet) {
  const launch::LoopbackPort listener;
  ASSERT_EQ(listen(listener.fd(), 8), 0);
  EventLoop loop;
  const Target target({.url = Url::parse("127.0.0.1:" + std::to_string(listener.number()))});
  const Habits habits;
  const Visit::Watcher nobody;
  Visit visit(loop, target, habits, nobody, 1);
  const int first = accept(listener.fd(), nullptr, nullptr);
  ASSERT_GE(first, 0);

  visit.redial_if_due(Clock::now() + 1h, 1ms);
  while (visit.dialing()) {
    loop.poll(Instant::max());
  }
  std::array<char, 4> start{};
  EXPECT_EQ(recv(first, start.data(), start.size(), MSG_WAITALL), 4);
  close(first);
}

}  // namespace
}  // namespace eleventh::loadgen
