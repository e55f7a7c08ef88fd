#include "loadgen/client/network_client.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <deque>

#include "support/loopback_port.h"

// The test is the server too: the kernel accepts and buffers while the client runs.
namespace eleventh::loadgen {
namespace {

using Kind = Observation::Kind;
using testing::ElementsAre;

constexpr std::string_view kOk = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

class NetworkClientTest : public testing::Test {
 protected:
  NetworkClientTest() {
    EXPECT_EQ(listen(port_.fd(), 8), 0);
    const Request request{.url = Url::parse("127.0.0.1:" + std::to_string(port_.number()) + "/{{user}}"),
                          .headers = {{"Cookie", "a=1"}}};
    client_.emplace(std::vector{Scenario{.url = request.url, .steps = {step_of(request)}}});
  }

  ~NetworkClientTest() override {
    for (const int peer : peers_) {
      close(peer);
    }
  }

  // All kinds up to the next of `last`.
  std::vector<Kind> kinds_until(Kind last) {
    std::vector<Kind> kinds;
    while (kinds.empty() || kinds.back() != last) {
      while (unread_.empty()) {
        const auto batch = client_->wait(Instant::max());
        unread_.insert(unread_.end(), batch.begin(), batch.end());
      }
      latest_ = unread_.front();
      unread_.pop_front();
      kinds.push_back(latest_.kind);
    }
    return kinds;
  }

  int accept_peer() { return peers_.emplace_back(accept(port_.fd(), nullptr, nullptr)); }

  // Empty once the client has hung up.
  static std::string receive(int peer) {
    std::array<char, 4096> bytes{};
    const ssize_t size = recv(peer, bytes.data(), bytes.size(), 0);
    return {bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
  }

  static void answer(int peer, std::string_view bytes) {
    ASSERT_EQ(send(peer, bytes.data(), bytes.size(), MSG_NOSIGNAL), static_cast<ssize_t>(bytes.size()));
  }

  support::LoopbackPort port_;
  std::optional<NetworkClient> client_;
  std::deque<Observation> unread_;
  Observation latest_;
  std::vector<int> peers_;
};

TEST_F(NetworkClientTest, RepeatsOnItsConnectionAndSeesItClose) {
  const UserId user = client_->start({.number = 7});
  EXPECT_THAT(kinds_until(Kind::kConnected), ElementsAre(Kind::kBegan, Kind::kConnected));
  const int peer = accept_peer();
  EXPECT_THAT(receive(peer), testing::StartsWith("GET /7 "));
  answer(peer, kOk);
  EXPECT_THAT(kinds_until(Kind::kEnd), ElementsAre(Kind::kHeaders, Kind::kData, Kind::kEnd));

  client_->repeat(user);
  EXPECT_THAT(receive(peer), testing::HasSubstr("Cookie: a=1"));
  answer(peer, kOk);
  shutdown(peer, SHUT_WR);
  EXPECT_THAT(kinds_until(Kind::kClosed),
              ElementsAre(Kind::kBegan, Kind::kHeaders, Kind::kData, Kind::kEnd, Kind::kClosed));
}

TEST_F(NetworkClientTest, AWithheldRequestEndsOnlyOnRelease) {
  const UserId user = client_->start({.anonymous = true, .withheld = true});
  EXPECT_THAT(kinds_until(Kind::kReady), ElementsAre(Kind::kBegan, Kind::kConnected, Kind::kReady));
  const int peer = accept_peer();
  EXPECT_THAT(receive(peer), testing::EndsWith("Accept: */*\r\n"));
  client_->release(user);
  EXPECT_THAT(kinds_until(Kind::kBegan), ElementsAre(Kind::kBegan));
  EXPECT_EQ(receive(peer), "\r\n");
}

TEST_F(NetworkClientTest, AnErrorStatusIsNoDataAndIsQuoted) {
  client_->start({});
  kinds_until(Kind::kConnected);
  answer(accept_peer(), "HTTP/1.1 503 No\r\nRetry-After: 3\r\nContent-Length: 10\r\n\r\npool\n full");
  kinds_until(Kind::kHeaders);
  EXPECT_EQ(latest_.retry_after, 3U);
  EXPECT_THAT(kinds_until(Kind::kFailure), ElementsAre(Kind::kFailure));
  EXPECT_EQ(latest_.failure, Failure::kStatus);
  EXPECT_EQ(latest_.reason + ", " + latest_.reply, "HTTP 503, pool full");
}

TEST_F(NetworkClientTest, AStreamTellsEventsFromFillerAndAUserWhoStopsIsNotHeardOf) {
  const UserId user = client_->start({});
  kinds_until(Kind::kConnected);
  const int peer = accept_peer();
  receive(peer);
  answer(peer, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n:\ndata: a\n\n");
  EXPECT_THAT(kinds_until(Kind::kData), ElementsAre(Kind::kHeaders, Kind::kFiller, Kind::kData));
  EXPECT_TRUE(latest_.stream);

  client_->repeat(user);
  EXPECT_EQ(receive(peer), "");
  client_->stop(user);
  EXPECT_TRUE(client_->wait(client_->now() + 10ms).empty());
}

TEST_F(NetworkClientTest, RedialingKeepsAnAnsweredConnectionThatTheLoopHasNotSeenYet) {
  client_->start({});
  kinds_until(Kind::kConnected);
  accept_peer();
  client_->start({.redial = true});
  const int peer = accept_peer();
  usleep(200'000);  // Several times the redial's delay.
  kinds_until(Kind::kConnected);
  EXPECT_THAT(receive(peer), testing::StartsWith("GET "));
}

}  // namespace
}  // namespace eleventh::loadgen
