#include "eleventh/threads/offload.h"
#include "eleventh/threads/task_group.h"
#include "reference/tests/http/in_process.h"

namespace eleventh {
namespace {

using RequestLog = InProcess;

TEST_F(RequestLog, EveryEntryOfARequestHasTheIdThatItsClientIsTold) {
  app_.get("/", [](Exchange& x) {
    x.on_close([] { log(LogLevel::info, "closing"); });
    offload([] { log(LogLevel::info, "offloaded"); });
    TaskGroup().spawn([] { log(LogLevel::info, "a task"); });
    throw std::runtime_error("as asked");
  });
  const std::string id(client().get("/").header("X-Request-Id").value());
  const std::string tag = "[" + id + "] ";
  EXPECT_EQ(log_.text(),
            tag + "offloaded " + tag + "a task " + tag + "GET / failed: as asked " + tag + "closing");
  EXPECT_NE(client().get("/").header("X-Request-Id"), id);
}

TEST_F(RequestLog, AProxysIdIsKeptIfItIsPlain) {
  app_.get("/", [](Exchange& x) { x.send(x.request_id()); });
  EXPECT_EQ(client().send({"GET", "/", {{"X-Request-Id", "abc-1"}}}).body, "abc-1");
  EXPECT_THAT(client().send({"GET", "/", {{"X-Request-Id", "a] forged"}}}).body,
              testing::MatchesRegex("[0-9a-f]{16}"));
}

TEST_F(RequestLog, TheAccessLogHasEachRequestAndNoQuery) {
  options_.access_log = true;
  app_.get("/a", [](Exchange& x) { x.send(201, "four"); });
  for (int i = 0; i < 50; ++i) client().get("/a?token=secret");
  client().get("/%zz");
  const std::string text = log_.text();
  EXPECT_THAT(text, AllOf(HasSubstr(" GET /a 201 4 B "), HasSubstr(" - - 400 "), Not(HasSubstr("secret"))));
  EXPECT_EQ(std::ranges::count(text, '['), 50);
}

using TestClients = InProcess;

TEST_F(TestClients, ReadEventsAndLeave) {
  app_.get("/", [&](Exchange& x) {
    x.on_close([&] { journal_.add("closed"); });
    x.events([](EventStream& stream) {
      stream.send({.data = "a\nb", .type = "t", .id = "1"});
      stream.wait();
    });
  });
  {
    TestStream stream = client().events("/");
    const ReceivedEvent event = stream.next().value();
    EXPECT_EQ(event.data + event.type + event.id, "a\nbt1");
    EXPECT_THROW(stream.next(1ms), TimedOut);
  }
  EXPECT_EQ(journal_.text(), "closed");
  EXPECT_EQ(shown(client().events("/missing").response()), "404 Not Found\n");
}

TEST_F(TestClients, SeeARefusedBodyAndAResponseThatIsCutOff) {
  app_.post("/", [](Exchange& x) { x.stream([](BodyWriter&) { throw std::runtime_error("as asked"); }); });
  EXPECT_EQ(client().post_json("/", std::string(11 << 20, ' ')).status, 413);
  EXPECT_THROW(client().post_json("/", "{}"), std::system_error);
}

}  // namespace
}  // namespace eleventh
