// Stopping, reloading, and clients that leave.

#include <atomic>
#include <thread>

#include "eleventh/http/live_server.h"
#include "reference/tests/http/wire.h"

namespace eleventh {
namespace {

using Servers = Served;

TEST_F(Servers, APortThatIsTakenIsAClearError) {
  options_.port = port();
  EXPECT_THAT(
      [&] { const Server second(app_, options_); },
      ThrowsMessage<std::system_error>(HasSubstr("cannot listen on 127.0.0.1:" + std::to_string(port()))));
}

TEST_F(Servers, AStopLetsRequestsInFlightFinishAndRefusesNewOnes) {
  app_.get("/", [&](Exchange& x) {
    journal_.add("entered");
    gate_.wait();
    x.send(x.server_stopping() ? "stopping" : "serving");
  });
  Wire idle(port());
  Wire busy(port());
  busy.request("GET /");
  ASSERT_TRUE(journal_.gets("entered"));
  std::jthread stopper([&] { EXPECT_THAT(shutdown_.run(), ElementsAre()); });
  EXPECT_EQ(idle.read_to_end(), "");
  EXPECT_TRUE(eventually([&] { return !Wire(port()).connected; }));
  gate_.set();
  const Reply reply = busy.reply();
  EXPECT_EQ(reply.body, "stopping");
  EXPECT_THAT(reply.head, HasSubstr("Connection: close"));
}

TEST_F(Servers, TheDrainIsBoundedAndCleanUpStillRuns) {
  options_.drain = 20ms;
  app_.get("/", [&](Exchange&) {
    journal_.add("entered");
    gate_.wait();
  });
  app_.after([&](Exchange&) { gate_.wait(); });
  app_.on_complete(note("complete"));
  Wire wire(port());
  wire.request("GET /");
  ASSERT_TRUE(journal_.gets("entered"));
  EXPECT_THAT(shutdown_.run(), ElementsAre("server"));
  EXPECT_TRUE(journal_.gets("complete"));
  EXPECT_EQ(wire.read_to_end(), "");
}

TEST_F(Servers, ClientsThatLeaveAtEveryStageLeaveNothingBehind) {
  std::atomic<int> unfinished = 0;
  app_.on_request([&](Exchange&) { ++unfinished; });
  app_.on_complete([&](Exchange&) { --unfinished; });
  app_.post("/", [](Exchange& x) { x.send(std::string(1 << 20, 'x')); });
  const std::string request =
      "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n";
  for (size_t sent = 0; sent <= request.size(); ++sent) {
    Wire(port()).send(request.substr(0, sent)).leave();
    Wire(port()).send(request.substr(0, sent)).reset();
  }
  for (const size_t read : {1, 100, 100'000}) {
    Wire wire(port());
    wire.send(request).read(read);
    wire.reset();
  }
  EXPECT_TRUE(eventually([] { return Runtime::live_threads() == 1; }));
  EXPECT_EQ(unfinished, 0);
  EXPECT_EQ(log_.text(), "");
}

class Reloads : public Served {
 protected:
  AppBuilder version(const std::string& name) {
    return [this, name](App& app, Generation& parts) {
      journal_.add("start" + name);
      shutdown_.add("worker", [this, name] { journal_.add("stop" + name); });
      app.get("/", [&text = parts.make<std::string>("version " + name)](Exchange& x) {
        this_thread::sleep_for(100us);
        x.send(text);
      });
      app.get("/events", [](Exchange& x) { x.events([](EventStream& stream) { stream.wait(); }); });
    };
  }
};

TEST_F(Reloads, TheOldAppStopsFirstAndConnectionsLiveOn) {
  LiveServer server(version("1"), options_);
  Wire wire(server.port());
  wire.request("GET /events").read_head();
  EXPECT_THAT(server.reload(version("2")).left_running, ElementsAre());
  wire.read_through("\r\n0\r\n\r\n");
  EXPECT_EQ(wire.request("GET /").reply().body, "version 2");
  wire.leave();
  shutdown_.run();
  EXPECT_EQ(journal_.text(), "start1 stop1 start2 stop2");
  EXPECT_FALSE(Wire(server.port()).connected);
}

TEST_F(Reloads, AnAppThatFailsToStartGivesWayToTheOldOne) {
  LiveServer server(version("1"), options_);
  const auto broken = [&](App& app, Generation& parts) {
    version("2")(app, parts);
    throw std::runtime_error("bad setting");
  };
  EXPECT_THROW(server.reload(broken), std::runtime_error);
  EXPECT_EQ(Wire(server.port()).request("GET /").reply().body, "version 1");
  EXPECT_EQ(journal_.text(), "start1 stop1 start2 stop2 start1");
}

TEST_F(Reloads, UnderLoadNoRequestIsRefusedOrCutOff) {
  std::atomic<int> served = 0;
  Event started;
  std::optional<LiveServer> server;
  std::vector<std::jthread> clients(4);
  for (std::jthread& client : clients) {
    client = std::jthread([&](const std::stop_token& stop) {
      started.wait();
      Wire kept(server->port());
      while (!stop.stop_requested()) {
        EXPECT_EQ(kept.request("GET /").reply().status, 200);
        EXPECT_EQ(Wire(server->port()).request("GET /").reply().status, 200);
        ++served;
      }
    });
  }
  server.emplace(version("0"), options_);
  started.set();
  for (int round = 1; round <= 20; ++round) {
    const int before = served;
    ASSERT_TRUE(eventually([&] { return served > before + 8; }));
    server->reload(version(std::to_string(round)));
  }
}

}  // namespace
}  // namespace eleventh
