// Cookies and CORS.

#include "eleventh/http/cors.h"
#include "reference/tests/http/in_process.h"

namespace eleventh {
namespace {

using Browsers = InProcess;

TEST_F(Browsers, ACookieIsSafeByDefault) {
  app_.get("/in", [](Exchange& x) { x.response().cookie("session", "a+b=", {.max_age = 1h}); });
  app_.get("/out", [](Exchange& x) { x.response().remove_cookie("session"); });
  app_.get("/", [](Exchange& x) { x.send(x.request().cookie("session").value_or("none")); });
  EXPECT_EQ(client().get("/in").header("Set-Cookie"),
            "session=a+b=; Path=/; Max-Age=3600; HttpOnly; Secure; SameSite=Lax");
  EXPECT_EQ(client().get("/").body, "a+b=");
  client().get("/out");
  EXPECT_EQ(client().get("/").body, "none");
}

TEST(Cookie, CannotForgeAnAttribute) {
  Response response;
  EXPECT_THROW(response.cookie("a", "b; Domain=other"), std::invalid_argument);
  EXPECT_THROW(response.cookie("a=b", "c"), std::invalid_argument);
  EXPECT_THROW(response.cookie("a", "b", {.path = "/; Secure"}), std::invalid_argument);
  EXPECT_THROW(response.cookie("a", std::string(4096, 'b')), std::invalid_argument);
  EXPECT_THROW(response.cookie("a", "b", {.secure = false, .same_site = SameSite::none}),
               std::invalid_argument);
  EXPECT_TRUE(response.headers().empty());
}

TEST_F(Browsers, APreflightComesBeforeTheLoginAndErrorsAreReadable) {
  app_.on_request(cors({.origins = {"https://App.example:443/"}, .credentials = true, .path = "/api"}));
  app_.before([](Exchange&) { throw StatusError(401, "log in"); });
  app_.any("/{path...}", [&](Exchange&) { journal_.add("ran"); });
  const auto ask = [&](const char* method, const char* path, const char* origin) {
    return client().send({method,
                          path,
                          {{"Origin", origin},
                           {"Access-Control-Request-Method", "PUT"},
                           {"Access-Control-Request-Headers", "authorization"}}});
  };
  const ClientResponse preflight = ask("OPTIONS", "/api/a", "https://app.example");
  EXPECT_EQ(preflight.status, 204);
  EXPECT_EQ(preflight.header("Access-Control-Allow-Methods"), "PUT");
  EXPECT_EQ(preflight.header("Access-Control-Allow-Headers"), "authorization");
  EXPECT_EQ(preflight.header("Access-Control-Allow-Credentials"), "true");

  const ClientResponse refused = ask("PUT", "/api/a", "https://app.example");
  EXPECT_EQ(refused.status, 401);
  EXPECT_EQ(refused.header("Access-Control-Allow-Origin"), "https://app.example");
  EXPECT_EQ(refused.header("Vary"), "Origin");

  EXPECT_EQ(ask("OPTIONS", "/api/a", "https://app.example.org").status, 403);
  EXPECT_FALSE(ask("PUT", "/api/a", "null").header("Access-Control-Allow-Origin"));
  EXPECT_FALSE(ask("PUT", "/apiary", "https://app.example").header("Access-Control-Allow-Origin"));
  EXPECT_EQ(journal_.text(), "");
}

TEST(Cors, RefusesOptionsThatAreUnsafeOrCannotMatch) {
  EXPECT_THROW(cors({.origins = {"*"}, .credentials = true}), std::invalid_argument);
  for (const char* origin : {"app.example", "https://app.example/page", "https://*.example", "null"})
    EXPECT_THROW(cors({.origins = {origin}}), std::invalid_argument) << origin;
}

}  // namespace
}  // namespace eleventh
