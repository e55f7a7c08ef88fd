// The example service as a process, used through curl and through loadgen.

#include <boost/json/parse.hpp>
#include <fstream>

#include "eleventh/db/pool.h"
#include "eleventh/http/client.h"
#include "reference/tests/db/proxies.h"
#include "reference/tests/http/wire.h"

namespace eleventh {
namespace {

using Words = std::vector<std::string>;

enum class Way { direct, through_pgbouncer };

class Tracker : public testing::TestWithParam<Way> {
 protected:
  Tracker() {
    hooks_.post("/hook", [this](Exchange& x) {
      if (++hook_calls_ == 1) return x.send(503);
      journal_.add(x.request().body());
    });
    const Server& receiver = receiver_.emplace(hooks_, ServerOptions{.port = 0, .shutdown = &shutdown_});
    Words command{TRACKER_PROGRAM, "--server.port=0", "--app.folder=" + (folder_.path() / "files").string(),
                  "--app.webhook=" + receiver.url() + "/hook", "--mq.retry_delay=10ms"};
    if (GetParam() == Way::direct) {
      command.push_back("--db.url=" + postgres_.url());
    } else {
      command.push_back("--db.url=" + postgres_.url_via(pooler_.emplace(postgres_, 5).port()));
      command.push_back("--db.listen_url=" + postgres_.url());
    }
    port_ = announced_port(service_.emplace(command));
    for (const std::string user : {"ada", "bob"})
      curl(user, "/signup", {"-d", "team=" + user, "-d", "name=" + user, "-d", "password=pass word"});
  }

  void TearDown() override { EXPECT_EQ(service_->stop(kPatience), 0) << service_->error_output(); }

  std::string url(const std::string& path) const {
    return "http://localhost:" + std::to_string(port_) + path;
  }

  // The body, a space and the status.
  std::string curl(const std::string& user, const std::string& path, const Words& options = {}) {
    const std::string jar = folder_.path() / user;
    Words command{"curl", "-sS", "--noproxy", "*", "-b", jar, "-c", jar, "-w", " %{http_code}", url(path)};
    command.insert(command.end(), options.begin(), options.end());
    return support::run(command).output;
  }

  std::string session_of(const std::string& user) {
    const std::string head = curl(user, "/login", {"-i", "-d", "name=" + user, "-d", "password=pass word"});
    const size_t start = head.find("session=");
    return "Cookie: " + head.substr(start, head.find(';', start) - start);
  }

  const support::ScratchFolder folder_;
  const support::ThrowawayPostgres postgres_;
  std::optional<PgBouncer> pooler_;
  Shutdown shutdown_;
  Journal journal_;
  std::atomic<int> hook_calls_ = 0;
  App hooks_;
  std::optional<Server> receiver_;
  std::optional<support::Process> service_;
  uint16_t port_ = 0;
};

TEST_P(Tracker, KeepsTeamsApartFromLoginToWebhook) {
  using testing::EndsWith;
  EXPECT_EQ(curl("nobody", "/issues"), "log in first\n 401");
  EXPECT_EQ(curl("nobody", "/login", {"-d", "name=ada", "-d", "password=x"}), "wrong name or password\n 401");
  EXPECT_EQ(curl("nobody", "/login", {"-F", "name=ada"}), "'password' is missing\n 400");
  EXPECT_EQ(curl("ada", "/issues", {"--json", R"({"title": "t", "labels": ["a", 1]})"}),
            "'labels[1]' is not a string\n 400");

  Wire ada(port_);
  Wire bob(port_);
  ada.request("GET /issues/live", session_of("ada") + "\r\n").read_through("data: []\n\n");
  bob.request("GET /issues/live", session_of("bob") + "\r\n").read_through("data: []\n\n");
  EXPECT_THAT(
      curl("ada", "/issues", {"--json", R"({"title": "Größe", "labels": ["a,b"], "due": "2030-01-31"})"}),
      AllOf(HasSubstr(R"("title":"Größe","labels":["a,b"],"due":"2030-01-31")"), EndsWith(" 201")));
  EXPECT_THAT(ada.read_through("\n\n"), HasSubstr("event: changed\ndata: 1\n"));
  EXPECT_TRUE(journal_.gets("Größe"));

  EXPECT_EQ(curl("bob", "/issues"), "[] 200");
  EXPECT_THAT(curl("bob", "/issues/1", {"-XPATCH", "--json", R"({"open": false})"}), EndsWith(" 404"));
  curl("bob", "/issues", {"--json", R"({"title": "His own"})"});
  EXPECT_THAT(bob.read_through("\n\n"), HasSubstr("data: 2\n"));

  const std::string upload = folder_.path() / "dump.txt";
  std::ofstream(upload) << std::string(20'000'000, 'x') << "the end";
  EXPECT_THAT(curl("bob", "/issues/1/attachments", {"-F", "file=@" + upload}), EndsWith(" 404"));
  const std::string attached = curl("ada", "/issues/1/attachments", {"-F", "file=@" + upload});
  ASSERT_THAT(attached, EndsWith(" 201"));
  const std::string path =
      "/attachments/" +
      std::string(boost::json::parse(attached.substr(0, attached.size() - 4)).at("id").as_string());
  EXPECT_THAT(curl("ada", path, {"-i", "-r", "20000000-"}),
              AllOf(HasSubstr(R"(filename="dump.txt")"), EndsWith("the end 206")));
  EXPECT_THAT(curl("bob", path), EndsWith(" 404"));

  // The stream hears nothing while its connection is down, so it starts over.
  Pool({.url = postgres_.url(), .shutdown = &shutdown_})
      .query(
          "select pg_terminate_backend(pid) from pg_stat_activity where "
          "backend_type = 'client backend' and (query like 'listen %' or query = '')");
  EXPECT_THAT(ada.read_through("}]\n\n"),
              AllOf(HasSubstr("event: issues"), HasSubstr("Größe"), Not(HasSubstr("His"))));
}

TEST_P(Tracker, ServesFarMoreWatchersThanItsPoolHasSlots) {
  const support::Finished check = support::run({LOADGEN_PROGRAM, "check", url("/issues/live"), "-H",
                                                session_of("ada"), "--min-cap", "100", "--json", "-"},
                                               110s);
  EXPECT_EQ(check.status, 0) << check.output;
  EXPECT_EQ(boost::json::parse(check.output).at("verdict").as_string(), "no_limit");
}

INSTANTIATE_TEST_SUITE_P(Database, Tracker, testing::Values(Way::direct, Way::through_pgbouncer),
                         [](const auto& way) {
                           return way.param == Way::direct ? "Direct" : "ThroughPgBouncer";
                         });

}  // namespace
}  // namespace eleventh
