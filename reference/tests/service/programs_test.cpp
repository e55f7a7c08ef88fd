// The example service and the development runner, as processes.

#include <csignal>

#include "eleventh/db/pool.h"
#include "reference/tests/http/wire.h"
#include "support/postgres.h"

namespace eleventh {
namespace {

TEST(ExportsExample, LogsInValidatesEnqueuesStreamsAndSweeps) {
  const support::ThrowawayPostgres postgres;
  support::Process service(
      {EXPORTS_PROGRAM, "--server.port=0", "--app.admin_token=secret", "--app.sweep_interval=100ms"},
      {{"ELEVENTH_DB_URL=" + postgres.url()}});
  const uint16_t port = announced_port(service);
  Pool pool({.url = postgres.url()});
  pool.query(
      "insert into orders (placed, cents) values ('2026-02-03', 250), ('2026-02-28', 50), ('2025-02-03', 1)");

  const std::string login = "Authorization: Bearer secret\r\n";
  const auto post = [&](const std::string& headers, const std::string& body) {
    const std::string framing =
        "Content-Type: application/json\r\nContent-Length: " + std::to_string(body.size()) + "\r\n";
    return Wire(port).request("POST /exports", headers + framing).send(body).reply();
  };
  EXPECT_EQ(post("Authorization: Bearer wrong\r\n", R"({"year": 2026})").status, 401);
  EXPECT_EQ(post(login, R"({"year": "soon"})").status, 422);
  EXPECT_EQ(post(login, R"({"year": 2026})").body, R"({"id":1})");
  EXPECT_THAT(Wire(port).request("GET /exports/1/progress", login).read_through("\r\n0\r\n\r\n"),
              HasSubstr("event: done\ndata: 1,0\ndata: 2,300\ndata: 3,0\n"));
  EXPECT_THAT(Wire(port).request("GET /metrics").reply().body,
              AllOf(HasSubstr("eleventh_pool_in_use"), HasSubstr("eleventh_queue")));

  pool.query("update exports set created = now() - interval '31 days'");
  EXPECT_TRUE(eventually(
      [&] { return Wire(port).request("GET /exports/1/progress", login).read_head().status == 404; }));
  EXPECT_EQ(service.stop(kPatience), 0) << service.error_output();
}

TEST(DevRunner, SwapsTheAppWhenItIsRebuiltAndKeepsItIfTheNewOneWillNotLoad) {
  namespace fs = std::filesystem;
  const support::ScratchFolder folder;
  const fs::path library = folder.path() / "my app.so";
  const auto rebuild = [&](const char* from, double part) {
    const fs::path next = folder.path() / "next";
    fs::copy_file(from, next);
    fs::resize_file(next, static_cast<uintmax_t>(static_cast<double>(fs::file_size(next)) * part));
    fs::rename(next, library);
  };
  rebuild(APP_ONE, 1);
  support::Process runner({DEV_PROGRAM, library, "--server.port", "0"});
  Wire wire(announced_port(runner));
  EXPECT_EQ(wire.request("GET /").reply().body, "one");

  rebuild(APP_TWO, 0.02);
  ASSERT_TRUE(runner.wait_for_error_output("keeping the old app", kPatience)) << runner.error_output();
  EXPECT_EQ(wire.request("GET /").reply().body, "one");
  EXPECT_THAT(runner.error_output(), Not(HasSubstr("stopped one")));

  rebuild(APP_TWO, 1);
  ASSERT_TRUE(runner.wait_for_error_output("reloaded", kPatience)) << runner.error_output();
  EXPECT_EQ(wire.request("GET /").reply().body, "two");
  EXPECT_EQ(runner.stop(kPatience), 0);
  EXPECT_THAT(runner.error_output(),
              AllOf(HasSubstr("stopped one"), HasSubstr("stopped two"), Not(HasSubstr("left"))));
}

TEST(DevRunner, NamesAThreadThatWasLeftRunningAndStillExits) {
  support::Process runner({DEV_PROGRAM, APP_ONE, "--server.port=0", "--app.leak=yes"});
  announced_port(runner);
  EXPECT_EQ(runner.stop(kPatience), 0);
  EXPECT_THAT(runner.error_output(), HasSubstr("left 'forgotten' running"));
}

}  // namespace
}  // namespace eleventh
