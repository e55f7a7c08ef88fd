#include "eleventh/http/websocket.h"

#include "eleventh/threads/task_group.h"
#include "reference/tests/http/wire.h"
#include "support/process.h"

namespace eleventh {
namespace {

class WebSockets : public Served {
 protected:
  WebSockets() {
    app_.before([](Exchange& x) {
      x.response().header("X-Hook", "ran");
      if (x.request().header("X-Deny")) x.send(401);
    });
    app_.after(note("after"));
    app_.get("/echo", [&](Exchange& x) {
      x.websocket({.allowed_origins = {"https://friend.example"}}, [&](WebSocket& socket) { echo(socket); });
    });
    app_.get("/push", [&](Exchange& x) {
      x.websocket([&](WebSocket& socket) {
        TaskGroup group;
        for (int i = 0; i < 4; ++i) {
          group.spawn([socket] {
            for (int n = 0; n < 100; ++n) socket.send(std::string(5000, 'p'));
          });
        }
        echo(socket);
        kept_ = socket;
      });
    });
  }

  void echo(WebSocket& socket) {
    socket.receive([&](const WebSocketMessage& message) {
      EXPECT_EQ(Context::current().get<int>(), nullptr);
      Context::current().set(1);
      if (message.data == "throw") throw std::runtime_error("handler");
      if (message.data == "close") spawn("closer", [socket] { socket.close(4000, "bye"); });
      if (message.data == "ready") gate_.set();
      message.binary ? socket.send_binary(message.data) : socket.send(message.data);
    });
  }

  void run_client(const char* scenario) {
    const support::Finished client =
        support::run({PYTHON, TESTS_FOLDER "/http/websocket_client.py", scenario, std::to_string(port())});
    EXPECT_EQ(client.status, 0) << client.error_output;
  }

  std::optional<WebSocket> kept_;
};

TEST_F(WebSockets, EchoTextBinaryFragmentsAndPings) { run_client("echo"); }
TEST_F(WebSockets, CloseWithTheCodeOfTheCause) { run_client("closes"); }

TEST_F(WebSockets, HooksAndTheOriginGuardTheUpgrade) {
  run_client("origins");
  EXPECT_THAT(log_.text(), HasSubstr("must pass the browser's Host"));
  EXPECT_EQ(call("GET /echo").status, 426);
  EXPECT_EQ(call("GET /echo", "Upgrade: websocket\r\nConnection: upgrade\r\n").status, 400);
}

TEST_F(WebSockets, OtherThreadsSendWholeMessagesAndAHandleOutlivesItsConnection) {
  run_client("pushed");
  server_.reset();
  EXPECT_FALSE(kept_->send("late"));
  EXPECT_THROW(kept_->send("\xff"), std::invalid_argument);
}

TEST_F(WebSockets, TheReasonForACloseIsMadeValidText) {
  app_.get("/bad-reason",
           [](Exchange& x) { x.websocket([](WebSocket& socket) { socket.close(4000, "a\xff"); }); });
  Wire wire(port());
  EXPECT_EQ(wire.upgrade("/bad-reason").status, 101);
  EXPECT_EQ(wire.read(8),
            "\x88\x06\x0f\xa0"
            "a\uFFFD");
}

TEST_F(WebSockets, AStopSaysGoingAway) {
  port();
  const VirtualThread stopper([&] {
    gate_.wait_for(kPatience);
    server_->stop();
  });
  run_client("stopped");
}

TEST_F(WebSockets, AClientThatIgnoresPingsIsLetGo) {
  options_.idle_timeout = 1s;
  Wire wire(port());
  EXPECT_EQ(wire.upgrade("/echo").status, 101);
  EXPECT_EQ(wire.read(1), "\x89");
  EXPECT_TRUE(journal_.gets("after"));
}

}  // namespace
}  // namespace eleventh
