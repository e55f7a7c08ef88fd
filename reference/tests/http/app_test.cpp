// The router and the request and response types. The order of stages is the conformance suite's to judge.

#include "eleventh/http/json.h"
#include "eleventh/http/metrics_route.h"
#include "eleventh/threads/thread_local.h"
#include "reference/tests/http/wire.h"

namespace eleventh {
namespace {

using Apps = Served;

Handler answer_with(const char* variable) {
  return
      [=](Exchange& x) { x.send(std::string(x.request().route()) + "=" + x.request().variable(variable)); };
}

TEST_F(Apps, TheMostSpecificRouteThatHasTheMethodWins) {
  Block& users = app_.block("/users/");
  users.get("/", [](Exchange& x) { x.send("list"); });
  users.get("/me", [](Exchange& x) { x.send("me"); });
  users.block("/{id}").get("/", answer_with("id"));
  users.del("/{name}", answer_with("name"));
  users.get("/me/inbox/new", note("unused"));
  users.get("/{id}/inbox/{rest...}", answer_with("rest"));
  app_.get("/café/*", answer_with("*"));
  EXPECT_EQ(call("GET /users").body, "list");
  EXPECT_EQ(call("GET /users/me?id=1").body, "me");
  EXPECT_EQ(call("GET /users/a%2Fb+c").body, "/users/{id}=a/b+c");
  for (const char* escape :
       {"/users/..%2F..%2Fetc", "/users/%2Fetc", "/users/a%2F..", "/users/a%00", "/users/me/inbox//etc/x"})
    EXPECT_EQ(call(std::string("GET ") + escape).status, 400) << escape;
  EXPECT_EQ(call("GET /users/..a%2F...").body, "/users/{id}=..a/...");
  EXPECT_EQ(call("DELETE /users/me").body, "/users/{name}=me");
  EXPECT_EQ(call("GET /users/me/inbox/new/1").body, "/users/{id}/inbox/{rest...}=new/1");
  EXPECT_EQ(call("GET /caf%c3%a9/").body, "/café/*=");
  EXPECT_EQ(call("GET /users/").status, 404);
  EXPECT_THAT(call("POST /users/me").head, HasSubstr("Allow: DELETE, GET, HEAD, OPTIONS\r\n"));
}

TEST_F(Apps, AnotherSpellingOfAPathCannotSlipPastAHook) {
  app_.on_request([](Exchange& x) {
    if (x.request().path().starts_with("/admin")) x.send(403);
  });
  app_.get("/admin/keys", note("reached"));
  for (const char* path : {"/%61dmin/keys", "/x/../admin/keys", "/./admin/keys", "http://a/admin/keys"}) {
    EXPECT_EQ(call(std::string("GET ") + path).status, 403) << path;
  }
}

TEST_F(Apps, MistakesInDefiningOneAreNamed) {
  app_.get("/a/{x}");
  for (const char* bad :
       {"a", "/a/{y}", "/:id", "/a{b}", "/*/a", "/{a}/{a}", "/{}", "/a?b", "/a/..", "/%z"}) {
    EXPECT_THAT([&] { app_.get(bad); }, ThrowsMessage<std::invalid_argument>(HasSubstr(bad)));
  }
  port();
  EXPECT_THROW(app_.before(note("late")), std::logic_error);
}

TEST_F(Apps, QueriesAndCookiesAreDecodedAndTyped) {
  app_.get("/", [](Exchange& x) {
    const Request& request = x.request();
    EXPECT_THAT(request.query_values("a b"), ElementsAre("1&2", "", "100%", "%4"));
    EXPECT_EQ(request.query("missing"), std::nullopt);
    EXPECT_THROW(request.query<double>("amount"), StatusError);
    EXPECT_EQ(request.cookie("id"), "a=b");
    EXPECT_EQ(x.client_address(), "127.0.0.1");
    x.send(std::to_string(*request.query<uint8_t>("n") + 1));
  });
  const std::string target = "GET /?amount=nan&a+b=1%262&a%20b&a+b=100%&a+b=%4&n=";
  EXPECT_EQ(call(target + "%341", "Cookie: xid=1; id=a=b\r\n").body, "42");
  EXPECT_EQ(call(target + "256", "Cookie: id=a=b\r\n").status, 400);
}

TEST(Responses, AHeaderCannotForgeAnother) {
  Response response;
  EXPECT_THROW(response.header("A", "b\r\nSet-Cookie: c"), std::invalid_argument);
  EXPECT_THROW(response.header("A", "b\nc"), std::invalid_argument);
  EXPECT_THROW(response.header("A: b\r\nC", "d"), std::invalid_argument);
  EXPECT_THROW(response.header("content-length", "1"), std::invalid_argument);
  response.add_header("A", "1").add_header("B", "2").header("a", "3");
  EXPECT_THAT(response.headers(), ElementsAre(testing::Pair("B", "2"), testing::Pair("a", "3")));
}

TEST_F(Apps, AFailureLeaksNeitherItsMessageNorTheHalfBuiltResponseNorTheQuery) {
  app_.before([](Exchange& x) { x.response().header("X-Trace", "kept"); });
  app_.get("/", [](Exchange& x) {
    x.response().header("Cache-Control", "max-age=999").body("half");
    throw std::runtime_error("internals");
  });
  const Reply reply = call("GET /?token=secret");
  EXPECT_EQ(reply.body, "Internal Server Error\n");
  EXPECT_THAT(reply.head, AllOf(HasSubstr("X-Trace: kept"), Not(HasSubstr("max-age"))));
  EXPECT_THAT(log_.text(), testing::MatchesRegex(R"(\[[0-9a-f]{16}\] GET / failed: internals)"));
}

TEST_F(Apps, RequestsOnOneConnectionShareNoThreadState) {
  for (const size_t platform_threads : {0, 1}) {
    const ThreadLocal<int> visits;
    App app;
    app.get("/", [&](Exchange& x) {
      EXPECT_EQ(++visits.get(), 1);
      EXPECT_EQ(this_thread::is_virtual(), platform_threads == 0);
      x.send(std::to_string(this_thread::id()));
    });
    options_.platform_threads = platform_threads;
    const Server server(app, options_);
    Wire wire(server.port());
    EXPECT_NE(wire.request("GET /").reply().body, wire.request("GET /").reply().body);
  }
}

TEST_F(Apps, ExecutorsAreMadeFromTheirArguments) {
  struct Note : Executor {
    Note(Journal& target, const char* line) : journal(target), text(line) {}
    void execute(Exchange& /*exchange*/) override { journal.add(text); }
    Journal& journal;
    const char* text;
  };
  app_.post("/", [&](Exchange& x) { x.add_executor<Note>(journal_, "added"); })
      .then<Note>(std::ref(journal_), "own");
  EXPECT_EQ(call("POST /").status, 200);
  EXPECT_EQ(journal_.text(), "own added");
}

TEST_F(Apps, JsonIsCheckedForTypeSyntaxAndDepth) {
  app_.post("/", [](Exchange& x) { send_json(x, {{"got", read_json(x)}}); });
  const auto post = [&](const std::string& body,
                        const std::string& type = "Application/JSON; charset=utf-8") {
    const std::string headers =
        "Content-Type: " + type + "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n";
    return Wire(port()).request("POST /", headers).send(body).reply();
  };
  EXPECT_EQ(post("\xEF\xBB\xBF[1,\r\n\"é\"]").body, R"({"got":[1,"é"]})");
  EXPECT_EQ(post("[1]", "text/plain").status, 415);
  EXPECT_EQ(post("[1").status, 400);
  EXPECT_EQ(post(std::string(kMaxJsonDepth, '[') + std::string(kMaxJsonDepth, ']')).status, 200);
  EXPECT_EQ(post(std::string(kMaxJsonDepth + 1, '[') + std::string(kMaxJsonDepth + 1, ']')).status, 400);
  EXPECT_EQ(post(std::string(5'000'000, '[')).status, 400);
}

TEST_F(Apps, JsonThatIsSentIsAlwaysUtf8) {
  app_.get("/", [](Exchange& x) { send_json(x, boost::json::string(x.request().query("q").value_or(""))); });
  EXPECT_EQ(call("GET /?q=Zo%C3%AB%FFx%E2%82").body, "\"Zoë\uFFFDx\uFFFD\uFFFD\"");
}

TEST_F(Apps, MetricsCountRequestsByStatus) {
  mount_metrics(app_);
  Wire wire(port());
  wire.request("GET /missing").reply();
  const std::string text = wire.request("GET /metrics").reply().body;
  EXPECT_THAT(text, HasSubstr("eleventh_http_request_seconds_count{status=\"4xx\"} 1\n"));
  EXPECT_THAT(text, HasSubstr("eleventh_http_requests_in_flight 1\n"));
  EXPECT_THAT(text, HasSubstr("eleventh_carriers 2\n"));
}

}  // namespace
}  // namespace eleventh
