#include <gtest/gtest.h>

#include "loadgen/base/clock.h"
#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/request/curl.h"
#include "loadgen/request/shell_words.h"

// Nothing here looks a name up or opens a socket.
namespace eleventh::loadgen {
namespace {

Request pasted(std::string_view command) {
  return import_curl(command, [](const std::string& path) { return "in " + path + "\r\n"; });
}

std::string wire_of(std::string_view command) {
  std::string scratch;
  return std::string(RequestTemplate(pasted(command)).render(1, scratch));
}

TEST(Url, SplitsAndEncodesWhatUsersType) {
  const Url url = Url::parse(" HTTPS://me:p%40ss@[::1]:8443/é x/%2F?a=[1]#top ");
  EXPECT_EQ(url.host + ' ' + url.port + ' ' + url.authority, "::1 8443 [::1]:8443");
  EXPECT_EQ(url.target, "/%C3%A9%20x/%2F?a=[1]");
  EXPECT_EQ(url.credentials, "me:p@ss");
  EXPECT_TRUE(url.tls());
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

TEST(ShellWords, FollowsTheQuotingOfBash) {
  EXPECT_EQ(
      split_shell_words("a\\ b 'c'\\''d' \"e\\\"\\f\" \\ \n $'\\u00e9\\x41\\101\\n\\'' '' # no\n| jq ."),
      (std::vector<std::string>{"a b", "c'd", "e\"\\f", "éAA\n'", ""}));
  for (const char* wrong : {"'open", "a\\", "\"$TOKEN\"", "$(id)", "`id`", "^\"a^\"", "$'\\xZ'"}) {
    EXPECT_THROW(split_shell_words(wrong), UsageError) << wrong;
  }
}

TEST(Curl, ImportsWhatABrowserCopies) {
  EXPECT_EQ(
      wire_of("curl 'http://a/b' -H 'accept: text/html' -H 'Accept-Encoding: gzip' -H 'X-Empty;' -b 'c=d' "
              "-H 'content-type: text/plain' -H 'Content-Length: 99' --data-raw '@x' --compressed"),
      "POST /b HTTP/1.1\r\nHost: a\r\nUser-Agent: eleventh-loadgen\r\naccept: text/html\r\n"
      "content-type: text/plain\r\nCookie: c=d\r\nContent-Length: 2\r\n\r\n@x");
}

TEST(Curl, BuildsBodiesAsCurlDoes) {
  EXPECT_EQ(pasted("curl a -d x=1 -d @f --data-urlencode 'y=&' --data-binary @g").body,
            "x=1&in f&y=%26&in g\r\n");
  EXPECT_EQ(pasted("curl -G a/?q -d x=1").url.target, "/?q&x=1");
  const Request request = pasted("$ curl -skXPUT --json '{}' --url a");
  EXPECT_TRUE(request.insecure && request.method == "PUT" && *request.header("accept") == "application/json");
}

TEST(Curl, RefusesWhatItWouldSendWrongly) {
  for (const char* wrong : {"wget a", "curl", "curl a b", "curl a -F x=1", "curl a -H", "curl a -b jar.txt",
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
