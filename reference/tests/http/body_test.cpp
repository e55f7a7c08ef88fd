// Bodies are read when a step asks, and within a budget.

#include "eleventh/http/json.h"
#include "eleventh/lifecycle/metrics.h"
#include "eleventh/threads/task_group.h"
#include "reference/tests/http/wire.h"

namespace eleventh {
namespace {

constexpr size_t kLarge = 5'000'000;

bool claims(size_t bytes) {
  const std::string line = "\neleventh_http_body_bytes " + std::to_string(bytes) + "\n";
  return eventually([&] { return metrics_text().contains(line); });
}

class Bodies : public Served {
 protected:
  Bodies() {
    options_.body_memory = 16UL << 20;  // Room for one large body.
    app_.post("/size", [](Exchange& x) { x.send(std::to_string(x.request().body().size())); });
  }
};

TEST_F(Bodies, ARefusalComesBeforeTheBodyWhichIsThenSkipped) {
  Wire wire(port());
  EXPECT_EQ(wire.request("POST /missing", length(kLarge)).reply().status, 404);
  EXPECT_TRUE(claims(0));
  wire.send(std::string(kLarge, 'x')).request("POST /missing", "Transfer-Encoding: chunked\r\n");
  EXPECT_EQ(wire.reply().status, 404);
  EXPECT_EQ(wire.send("3\r\nabc\r\n0\r\n\r\n").request("POST /size", length(2)).send("ab").reply().body, "2");
}

TEST_F(Bodies, OnlyAStepThatAsksGivesLeaveToSend) {
  const std::string headers = length(2) + "Expect: 100-continue\r\n";
  const Reply refusal = call("POST /missing", headers);
  EXPECT_EQ(refusal.status, 404);
  EXPECT_THAT(refusal.head, HasSubstr("Connection: close"));
  Wire wire(port());
  EXPECT_EQ(wire.request("POST /size", headers).read_head().status, 100);
  EXPECT_EQ(wire.send("ab").reply().body, "2");
}

TEST_F(Bodies, TasksStreamsAndStepsAfterTheSendCanAllAsk) {
  app_.post("/tasks", [](Exchange& x) {
    TaskGroup group;
    auto& first = group.spawn([&] { return x.request().body(); });
    auto& second = group.spawn([&] { return x.request().body(); });
    group.join();
    x.send(first.get() + second.get());
  });
  app_.post("/late", [&](Exchange& x) {
    x.send(202);
    journal_.add(x.request().body());
  });
  app_.post("/events",
            [](Exchange& x) { x.events([&](EventStream& stream) { stream.send(x.request().body()); }); });
  Wire wire(port());
  EXPECT_EQ(wire.request("POST /tasks", length(2)).send("ab").reply().body, "abab");
  EXPECT_EQ(wire.request("POST /late", length(4)).reply().status, 202);
  wire.send("late");
  EXPECT_TRUE(journal_.gets("late"));
  EXPECT_THAT(wire.request("POST /events", length(2)).send("cd").read_through("cd"), HasSubstr("data: cd"));
}

TEST_F(Bodies, PastTheBudgetALargeOneWaitsAndSmallOnesGoOn) {
  Wire first(port());
  first.request("POST /size", length(kLarge));
  ASSERT_TRUE(claims(kLarge));
  Wire second(port());
  second.request("POST /size", length(kLarge + 1) + "Expect: 100-continue\r\n");
  EXPECT_EQ(
      Wire(port()).request("POST /size", length(100'000)).send(std::string(100'000, 'x')).reply().status,
      200);
  EXPECT_TRUE(claims(kLarge));
  first.leave();
  EXPECT_EQ(second.read_head().status, 100);
  EXPECT_EQ(second.send(std::string(kLarge + 1, 'x')).reply().status, 200);
  EXPECT_TRUE(claims(0));
}

TEST_F(Bodies, OneThatFindsNoRoomForItsJsonInTimeGetsA503) {
  options_.read_timeout = 3s;
  app_.post("/json", [&](Exchange& x) {
    journal_.add(std::to_string(read_json(x).as_array().size()));
    gate_.wait();
  });
  std::string array = "[0";
  for (int i = 1; i < 200'000; ++i) array += ",0";
  array += "]";
  const std::string headers = length(array.size()) + "Content-Type: application/json\r\n";
  Wire first(port());
  first.request("POST /json", headers).send(array);
  ASSERT_TRUE(journal_.gets("200000"));
  EXPECT_EQ(Wire(port()).request("POST /json", headers).send(array).reply().status, 503);
  gate_.set();
  EXPECT_EQ(first.reply().status, 200);
  EXPECT_TRUE(claims(0));
}

}  // namespace
}  // namespace eleventh
