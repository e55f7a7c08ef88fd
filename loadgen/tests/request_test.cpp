#include <gtest/gtest.h>

#include "loadgen/base/clock.h"
#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/request/curl.h"
#include "loadgen/request/message.h"
#include "loadgen/request/secrets.h"
#include "loadgen/request/shell_words.h"

// Nothing here looks a name up or opens a socket.
namespace eleventh::loadgen {
namespace {

Request pasted(std::string_view command) {
  return import_curl(command, [](const std::string& path) { return "in " + path + "\r\n"; }).request;
}

std::string wire_of(std::string_view command) { return build_message(pasted(command), {}, {}).http1; }

TEST(Url, SplitsAndEncodesWhatUsersType) {
  const Url url = Url::parse(" HTTPS://me:p%40ss@[::1]:8443/é x/%2F?a=[1]#top ");
  EXPECT_EQ(url.host + ' ' + url.port + ' ' + url.authority, "::1 8443 [::1]:8443");
  EXPECT_EQ(url.target, "/%C3%A9%20x/%2F?a=[1]");
  EXPECT_EQ(url.credentials, "me:p@ss");
  EXPECT_TRUE(url.tls());
  EXPECT_EQ(Url::parse("a/{\"b\"}|{{user}}").target, "/%7B%22b%22%7D%7C{{user}}");
  EXPECT_EQ(Url::parse("a/100%25").target, "/100%25");
  EXPECT_EQ(Url::parse("localhost?next=http://a").target, "/?next=http://a");
  for (const char* wrong : {"", "http://", "http://a:99999", "http://a b/", "gopher://a"}) {
    EXPECT_THROW(Url::parse(wrong), UsageError) << wrong;
  }
}

TEST(Url, OnlyLiteralLoopbackIsLoopback) {
  for (const char* host : {"LocalHost", "127.0.0.1", "127.8.9.1:80", "[::1]"}) {
    EXPECT_TRUE(Url::parse(host).is_loopback()) << host;
  }
  for (const char* host :
       {"127.0.0.1.example", "localhost.example", "localhost@example", "192.0.2.1", "[::2]"}) {
    EXPECT_FALSE(Url::parse(host).is_loopback()) << host;
  }
}

TEST(Url, MasksAllButSmallNumbers) {
  EXPECT_EQ(Url::parse("me:pw@a/b;sid=x?ms=50&pin=1234&t=abc&bare&u={{user}}").masked(),
            "http://***@a/b;sid=***?ms=50&pin=***&t=***&***&u={{user}}");
  EXPECT_EQ(mask_url("/done#access_token=abc"), "/done#access_token=***");
}

TEST(Url, FollowsReferencesAsRfc3986Does) {
  const Url page = Url::parse("http://a/b/c/d?q");
  for (const auto& [reference, wanted] :
       std::vector<std::pair<std::string, std::string>>{{"g", "a/b/c/g"},
                                                        {"../g/", "a/b/g/"},
                                                        {"../../../g", "a/g"},
                                                        {"?y", "a/b/c/d?y"},
                                                        {"", "a/b/c/d?q"},
                                                        {"/g?u=http://x#s", "a/g?u=http://x"},
                                                        {"//g:81", "g:81/"},
                                                        {"..", "a/b/"},
                                                        {"https://g/h", "g/h"}}) {
    const Url url = page.follow(reference);
    EXPECT_EQ(url.authority + url.target, wanted) << reference;
  }
}

TEST(Secrets, TokensInAPathAreMaskedAndNamesAreNot) {
  for (const char* token : {"eyJhbGciOiJIUzI1NiJ9", "3f2b8c1e-9a4d-4e7f-b1c2-5d6e7f8a9b0c",
                            "sk_live_4eC39HqLyjWDarjt", "aBcDeFgHiJkLmNoPqRsT", "0123456789abcdef"}) {
    EXPECT_EQ(mask_url(std::string("http://a/hook/") + token + "/b"), "http://a/hook/***/b");
  }
  EXPECT_EQ(mask_url("/token/abc123"), "/token/***");
  for (const char* url : {"/orders/1234567", "/auth/refresh", "/shop.OrderService/ListRecentOrders",
                          "/posts/ten-tips-for-2030-and-http2", "http://ip-10-0-0-1a2b3c4d5e6f.internal/"}) {
    EXPECT_EQ(mask_url(url), url);
  }
}

TEST(Secrets, AReplyLosesValuesAndKeepsNames) {
  EXPECT_EQ(mask_text(R"(password hunter2 for someone is wrong; {"api_key": "k"})",
                      {R"({"password": "hunter2"})", "username=someone"}),
            R"(password *** for *** is wrong; {"api_key": "***"})");
}

TEST(CookieJar, SendsEachCookieOnlyWhereItBelongs) {
  CookieJar jar;
  const Url origin = Url::parse("https://www.shop.example/cart/items");
  for (const char* cookie :
       {"host=1; Path=/", "wide=1; Domain=.Shop.example; path=/", "cart=1", "tls=1; Secure; Path=/",
        "other=1; Domain=hop.example", "gone=1; Max-Age=0; Expires=Fri, 01 Jan 2100 00:00:00 GMT",
        "kept=1; Path=/k; Expires=Fri, 01 Jan 2100 00:00:00 GMT", "nameless", "cart=2"}) {
    jar.store(origin, cookie);
  }
  EXPECT_EQ(jar.header_for(origin, "cart=0; typed=1"), "typed=1; cart=2; host=1; wide=1; tls=1");
  EXPECT_EQ(jar.header_for(Url::parse("http://www.shop.example/cartoon"), ""), "host=1; wide=1");
  EXPECT_EQ(jar.header_for(Url::parse("https://api.shop.example/"), ""), "wide=1");
  EXPECT_EQ(jar.header_for(Url::parse("http://www.shop.example/k?a"), ""), "kept=1; host=1; wide=1");
  EXPECT_EQ(jar.header_for(Url::parse("http://hop.example/cart"), ""), "");
}

TEST(ShellWords, FollowsTheQuotingOfBash) {
  EXPECT_EQ(
      split_shell_words("a\\ b 'c'\\''d' \"e\\\"\\f\" \\ \n $'\\u00e9\\x41\\101\\n\\'' '' # no\n| jq ."),
      (std::vector<std::string>{"a b", "c'd", "e\"\\f", "éAA\n'", ""}));
  for (const char* wrong : {"'open", "a\\", "\"$TOKEN\"", "$(id)", "`id`", "$'\\xZ'"}) {
    EXPECT_THROW(split_shell_words(wrong), UsageError) << wrong;
  }
}

TEST(Curl, ImportsWhatABrowserCopies) {
  EXPECT_EQ(
      wire_of("curl 'http://a/b' -H 'accept: text/html' -H 'Accept-Encoding: gzip' -H 'X-Empty;' -b 'c=d' "
              "-H 'content-type: text/plain' -H 'Content-Length: 99' --data-raw '@x' --compressed"),
      "POST /b HTTP/1.1\r\nHost: a\r\nUser-Agent: eleventh-loadgen\r\naccept: text/html\r\n"
      "Accept-Encoding: gzip\r\nX-Empty: \r\ncontent-type: text/plain\r\nCookie: c=d\r\nContent-Length: "
      "2\r\n\r\n@x");
}

TEST(Curl, ReadsWindowsQuoting) {
  EXPECT_EQ(pasted(R"(curl "http://h" --data-raw "{""n"":""v""}")").body, R"({"n":"v"})");
  EXPECT_EQ(pasted(R"(curl 'http://h' --data-raw "{""n"":""v""}")").body, R"({"n":"v"})");
  EXPECT_EQ(pasted(R"(curl "http://h" --data-raw '{"n":""}')").body, R"({"n":""})");
  EXPECT_EQ(pasted("curl ^\"http://h/?a=1^&b^\\[c^\\]=^%^20^\" ^\r\n  -k").url.target, "/?a=1&b[c]=%20");
  EXPECT_EQ(pasted("curl 'h/{{user}}/{a}/\\{b\\}'").url.target, "/{{user}}/a/{b}");
}

TEST(Curl, BuildsBodiesAsCurlDoes) {
  EXPECT_EQ(pasted("curl a -d x=1 -d @f --data-urlencode 'y=&' --data-binary @g").body,
            "x=1&in f&y=%26&in g\r\n");
  EXPECT_EQ(pasted("curl -G a/?q -d x=1").url.target, "/?q&x=1");
  const auto [request, trust, http2] = import_curl("$ curl -skXPUT --json '{}' --url a", nullptr);
  EXPECT_TRUE(trust.insecure && !http2 && request.method == "PUT" &&
              *request.header("accept") == "application/json");
}

TEST(Curl, RefusesWhatItWouldSendWrongly) {
  for (const char* wrong : {"wget a", "curl", "curl a b", "curl a -F x", "curl a -F x=1 -d y",
                            "curl 'a/[1-9]'", "curl 'a/{b,c}'", "curl ^\"a", "curl a -H", "curl a -b jar.txt",
                            "curl a -H $'A: b\\r\\nC: d'", "curl a -X $'GET / HTTP/1.1\\r\\n'"}) {
    EXPECT_THROW(wire_of(wrong), UsageError) << wrong;
  }
}

TEST(Text, DurationsAndTimes) {
  EXPECT_EQ(parse_duration("1.5s"), 1500ms);
  EXPECT_EQ(parse_duration("2m"), parse_duration("120"));
  for (const char* wrong : {"", "s", "-1s", "nan", "1e99h", "5 parsecs"}) {
    EXPECT_THROW(parse_duration(wrong), UsageError) << wrong;
  }
  EXPECT_EQ(parse_wall_time("2030-01-01T00:00:00Z"), parse_wall_time("1893456000"));
}

TEST(Text, PrintableKeepsOnlyHarmlessUtf8) {
  EXPECT_EQ(printable("é\x1b[2J\xC2\x9B\xFF\xED\xA0\x80"), "é [2J ????");
}

}  // namespace
}  // namespace eleventh::loadgen
