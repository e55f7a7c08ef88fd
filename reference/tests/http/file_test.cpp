#include <sys/stat.h>

#include <fstream>

#include "reference/tests/http/in_process.h"
#include "support/scratch_folder.h"

namespace eleventh {
namespace {

class Files : public InProcess {
 protected:
  Files() {
    std::ofstream(folder_.path() / "digits.TXT") << "0123456789";
    app_.get("/{name...}", [&](Exchange& x) {
      x.send_file(folder_.path() / x.request().variable("name"), {.download_as = x.request().query("as")});
    });
  }

  ClientResponse get(std::vector<std::pair<std::string, std::string>> headers, std::string method = "GET") {
    return client().send({std::move(method), "/digits.TXT", std::move(headers)});
  }

  const support::ScratchFolder folder_;
};

TEST_F(Files, HaveALengthAndAType) {
  const ClientResponse head = get({}, "HEAD");
  EXPECT_EQ(head.header("Content-Length"), "10");
  EXPECT_EQ(head.header("Content-Type"), "text/plain; charset=utf-8");
  std::string large;
  for (int i = 0; i < 300'000; ++i) large += std::to_string(i);
  std::ofstream(folder_.path() / "large") << large;
  std::ofstream(folder_.path() / "empty").close();
  EXPECT_TRUE(client().get("/large").body == large);
  EXPECT_EQ(shown(client().send({"GET", "/empty", {{"Range", "bytes=0-"}}})), "200 ");
}

TEST_F(Files, AnythingElseIsA404) {
  std::filesystem::create_directory(folder_.path() / "folder");
  mkfifo((folder_.path() / "pipe").c_str(), 0600);
  for (const char* path : {"/missing", "/folder", "/pipe", "/digits.TXT/more"})
    EXPECT_EQ(client().get(path).status, 404) << path;
}

TEST_F(Files, Ranges) {
  const std::vector<std::array<const char*, 3>> cases{
      {"bytes=2-4", "206 234", "bytes 2-4/10"},
      {"BYTES=7-", "206 789", "bytes 7-9/10"},
      {"bytes=-2", "206 89", "bytes 8-9/10"},
      {"bytes=-20", "206 0123456789", "bytes 0-9/10"},
      {"bytes=9-99999999999999999999999", "206 9", "bytes 9-9/10"},
      {"bytes=10-", "416 ", "bytes */10"},
      {"bytes=-0", "416 ", "bytes */10"},
      {"bytes=4-2", "200 0123456789", ""},
      {"bytes=0-1,4-5", "200 0123456789", ""},
      {"bytes=-", "200 0123456789", ""},
      {"lines=1-2", "200 0123456789", ""}};
  for (const auto& [range, expected, content_range] : cases) {
    const ClientResponse response = get({{"Range", range}});
    EXPECT_EQ(shown(response), expected) << range;
    EXPECT_EQ(response.header("Content-Range").value_or(""), content_range) << range;
  }
}

TEST_F(Files, ConditionsFollowTheVersion) {
  const ClientResponse first = get({});
  const std::string tag(first.header("ETag").value());
  EXPECT_EQ(get({{"If-None-Match", "\"x\", W/" + tag}}).status, 304);
  EXPECT_EQ(get({{"If-Modified-Since", std::string(first.header("Last-Modified").value())}}).status, 304);
  EXPECT_EQ(shown(get({{"If-Range", tag}, {"Range", "bytes=9-"}})), "206 9");
  EXPECT_EQ(get({{"If-Unmodified-Since", "Sun, 06 Nov 1994 08:49:37 GMT"}}).status, 412);
  for (const std::string_view since : {first.header("Last-Modified").value(), std::string_view("no date")})
    EXPECT_EQ(get({{"If-Unmodified-Since", std::string(since)}}).status, 200) << since;
  std::ofstream(folder_.path() / "digits.TXT") << "another version";
  EXPECT_EQ(get({{"If-None-Match", tag}}).status, 200);
  EXPECT_EQ(get({{"If-Match", tag}}).status, 412);
  EXPECT_EQ(shown(get({{"If-Range", tag}, {"Range", "bytes=9-"}})), "200 another version");
}

TEST_F(Files, ADownloadsNameStaysText) {
  EXPECT_EQ(client().get("/digits.TXT?as=%C3%BC%22%0D%0A.txt").header("Content-Disposition"),
            R"(attachment; filename="_____.txt"; filename*=UTF-8''%C3%BC%22%0D%0A.txt)");
}

}  // namespace
}  // namespace eleventh
