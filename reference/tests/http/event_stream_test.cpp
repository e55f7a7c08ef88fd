#include "eleventh/threads/task_group.h"
#include "reference/tests/http/wire.h"

namespace eleventh {
namespace {

constexpr std::string_view kLastChunk = "\r\n0\r\n\r\n";

// On virtual threads, and on a pool of platform threads.
class EventStreams : public Served, public testing::WithParamInterface<size_t> {
 protected:
  void serve(const std::function<void(EventStream&)>& produce) {
    options_.platform_threads = GetParam();
    app_.get("/", [produce](Exchange& x) { x.events(produce); });
    app_.error([&](Exchange&, const std::exception&) { journal_.add("error"); });
    app_.after([&](Exchange&) {
      this_thread::sleep_for(1ms);  // The stream's cancellation must be over.
      journal_.add("after");
    });
  }
};
INSTANTIATE_TEST_SUITE_P(PlatformThreads, EventStreams, testing::Values(0, 4),
                         testing::PrintToStringParamName());

TEST_P(EventStreams, NoFieldCanForgeAnother) {
  serve([](EventStream& stream) {
    EXPECT_THROW(stream.send({.data = "x", .type = "a\ndata: b"}), std::invalid_argument);
    EXPECT_THROW(stream.send({.data = "x", .id = "a\rb"}), std::invalid_argument);
    stream.send({.data = "a\r\n\nid: b\r", .type = "t", .id = stream.last_event_id()});
  });
  const std::string text = Wire(port()).request("GET /", "Last-Event-ID: 7\r\n").read_through(kLastChunk);
  EXPECT_THAT(text, HasSubstr("\r\nevent: t\nid: 7\ndata: a\ndata: \ndata: id: b\ndata: \n\n\r\n"));
  EXPECT_THAT(text,
              AllOf(HasSubstr("text/event-stream"), HasSubstr("retry: 3000\n"), Not(HasSubstr("data: x"))));
}

TEST_P(EventStreams, ADepartureEndsAHandlerThatIsParkedOnSomethingElse) {
  options_.events.keep_alive = {};
  serve([&](EventStream& stream) {
    stream.send("hello");
    gate_.wait();
  });
  Wire(port()).request("GET /").read_through("hello\n\n\r\n");
  EXPECT_TRUE(journal_.gets("after"));
  Wire wire(port());
  wire.request("GET /").read_through("hello");
  wire.reset();
  EXPECT_TRUE(journal_.gets("after after"));
  EXPECT_EQ(journal_.text(), "after after");
}

TEST_P(EventStreams, AHalfCloseIsNoDepartureAndCommentsFlowWhileTheHandlerIsParked) {
  options_.events.keep_alive = 5ms;
  serve([&](EventStream& stream) {
    gate_.wait();
    stream.send("late");
  });
  Wire wire(port());
  wire.request("GET /").half_close();
  for (int i = 0; i < 3; ++i) EXPECT_THAT(wire.read_through("\n:\n\n"), testing::EndsWith(":\n\n"));
  gate_.set();
  EXPECT_THAT(wire.read_to_end(), HasSubstr("data: late"));
}

TEST_P(EventStreams, AClientThatStopsReadingCannotHoldItForEver) {
  options_.write_timeout = 50ms;
  serve([](EventStream& stream) {
    while (true) stream.send(std::string(65536, 'x'));
  });
  Wire wire(port());
  wire.request("GET /");
  EXPECT_TRUE(journal_.gets("after"));
}

TEST_P(EventStreams, ItEndsCleanlyAtItsLimitOfEventsAndTheConnectionLivesOn) {
  options_.events.max_events = 2;
  serve([](EventStream& stream) {
    for (int i = 1;; ++i) stream.send(std::to_string(i));
  });
  Wire wire(port());
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(wire.request("GET /").read_through(kLastChunk),
                testing::EndsWith("data: 2\n\n\r\n0\r\n\r\n"));
  }
}

TEST_P(EventStreams, ItEndsCleanlyAtItsLifetime) {
  options_.events.lifetime = 20ms;
  serve([&](EventStream&) { gate_.wait(); });
  EXPECT_THAT(Wire(port()).request("GET /").read_through(kLastChunk), testing::EndsWith(kLastChunk));
}

TEST_P(EventStreams, ItEndsCleanlyWhenTheServerStops) {
  serve([](EventStream& stream) { EXPECT_FALSE(stream.wait()); });
  Wire wire(port());
  wire.request("GET /").read_head();
  server_->stop();
  EXPECT_THAT(wire.read_to_end(), testing::EndsWith(kLastChunk));
}

TEST_P(EventStreams, OtherThreadsMaySend) {
  options_.events.keep_alive = 1ms;
  serve([](EventStream& stream) {
    TaskGroup group;
    const auto send_many = [&] {
      for (int n = 0; n < 2000; ++n) stream.send("whole");
    };
    for (int i = 0; i < 3; ++i) group.spawn(send_many);
    send_many();
  });
  Wire wire(port());
  wire.request("GET /");
  for (int i = 0; i < 8000; ++i)
    ASSERT_THAT(wire.read_through("whole\n\n\r\n"), HasSubstr("d\r\ndata: whole\n\n\r\n"));
}

}  // namespace
}  // namespace eleventh
