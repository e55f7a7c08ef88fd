#include "eleventh/http/upload.h"

#include <httplib.h>
#include <rapidcheck.h>

#include <fstream>
#include <sstream>

#include "eleventh/lifecycle/metrics.h"
#include "reference/tests/http/wire.h"
#include "support/scratch_folder.h"

namespace eleventh {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMultipart = "Content-Type: multipart/form-data; boundary=\"b b\"\r\n";

std::string chunk(std::string_view bytes) {
  return (std::ostringstream() << std::hex << bytes.size() << "\r\n" << bytes << "\r\n").str();
}

class Uploads : public Served {
 protected:
  Uploads() {
    app_.post("/parts", [](Exchange& x) {
      std::string seen;
      Multipart parts(x);
      while (std::optional<Upload> part = parts.next()) {
        seen += "[" + part->name() + "|" + part->filename().value_or("-") + "|";
        if (part->name() == "skip") continue;
        for (std::string_view piece; !(piece = part->read_some()).empty();) seen += piece;
      }
      x.send(seen);
    });
  }

  Reply post_parts(const std::string& body) {
    return Wire(port()).request("POST /parts", kMultipart + length(body.size())).send(body).reply();
  }

  const support::ScratchFolder folder_;
};

TEST_F(Uploads, PartsSurviveAnyContentAndAnyCutIntoPieces) {
  const auto near_misses = rc::gen::element<std::string>("\r", "\n", "\r\n", "-", "\r\n--b ", "\r\n--b c",
                                                         "x--b b", std::string(1, '\0'));
  const auto contents = rc::gen::container<std::vector<std::vector<std::string>>>(
      rc::gen::container<std::vector<std::string>>(near_misses));
  for (int seed = 0; seed < 60; ++seed) {
    std::string body = seed % 2 == 0 ? "" : "a preamble\r\n";
    std::string expected;
    for (const auto& pieces : contents(rc::Random(seed), 8).value()) {
      std::string content;
      for (const std::string& piece : pieces) content += piece;
      const bool skipped = content.size() % 3 == 0;
      const std::string name = skipped ? "skip" : "f";
      body.append("--b b\r\ncontent-disposition: form-data; name=" + name + "\r\n\r\n")
          .append(content + "\r\n");
      expected.append("[" + name + "|-|").append(skipped ? "" : content);
    }
    body += "--b b--";
    Wire wire(port());
    wire.request("POST /parts",
                 kMultipart + std::string("Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n"))
        .read_head();
    const size_t step = 1 + seed % 11;
    for (size_t at = 0; at < body.size(); at += step) {
      wire.send(chunk(std::string_view(body).substr(at, step)));
      this_thread::yield();
    }
    EXPECT_EQ(wire.send("0\r\n\r\n").reply().body, expected) << "seed " << seed;
  }
}

TEST_F(Uploads, AnIndependentClientsFormIsReadTwiceAndAsParts) {
  app_.block("/form")
      .before([&](Exchange& x) { journal_.add(read_form(x).get<std::string>("token")); })
      .post("/", [](Exchange& x) {
        const auto token = read_form(x).get<std::string>("token");
        Multipart parts(x);
        parts.next();
        Upload file = parts.next().value();
        x.send(token + " " + file.filename().value() + " " + file.content_type() + " " + file.text());
      });
  const auto reply =
      httplib::Client("127.0.0.1", port())
          .Post("/form", httplib::MultipartFormDataItems{{"token", "t", "", ""},
                                                         {"file", "ü", "../../grö;ße %22.png", "image/png"}});
  ASSERT_TRUE(reply);
  EXPECT_EQ(reply->body, "t grö;ße \".png image/png ü");
  EXPECT_EQ(journal_.text(), "t");
}

TEST_F(Uploads, AFilenameIsReadAsBrowsersAndOtherClientsWriteIt) {
  const auto filename = [&](const std::string& written) {
    return post_parts("--b b\r\nContent-Disposition: form-data; name=f; filename=" + written +
                      "\r\n\r\n\r\n--b b--")
        .body;
  };
  EXPECT_EQ(filename(R"("")"), "[f|-|");
  EXPECT_EQ(filename(R"("C:\dir\a.txt")"), "[f|a.txt|");
  EXPECT_EQ(filename(R"("C:\\dir\\\"a\".txt")"), "[f|\"a\".txt|");
}

TEST_F(Uploads, AMalformedMultipartBodyIsNamed) {
  const std::string head = "--b b\r\nContent-Disposition: form-data; name=a\r\n\r\n";
  EXPECT_THAT(post_parts(head + "cut short").body, HasSubstr("ends before its last boundary"));
  EXPECT_THAT(post_parts("--b b\r\n\r\nx\r\n--b b--").body,
              HasSubstr("part 1 of the multipart body has no name"));
  EXPECT_THAT(post_parts("--b b\r\nX: " + std::string(20'000, 'x')).body, HasSubstr("too large"));
  std::string many;
  for (size_t i = 0; i <= Fields::kMost; ++i) many += head + "\r\n";
  EXPECT_THAT(post_parts(many + "--b b--").body, HasSubstr("more than 1000 parts"));
  EXPECT_EQ(call("POST /parts", length(0)).status, 415);
}

TEST_F(Uploads, ARawOneStreamsPastTheServersLimitsAndAppearsOnlyWhole) {
  constexpr size_t kSize = 30'000'000;
  options_.body_memory = 1UL << 20;
  const fs::path path = folder_.path() / "upload";
  app_.put("/", [&](Exchange& x) { x.send(std::to_string(Upload(x).save(path))); }).max_body(kSize);
  app_.on_complete(note("ended"));
  const std::string half(kSize / 2, 'x');

  Wire quitter(port());
  quitter.request("PUT /", length(kSize)).send(half);
  EXPECT_TRUE(eventually([&] { return !fs::is_empty(folder_.path()); }));
  EXPECT_THAT(metrics_text(), HasSubstr("\neleventh_http_body_bytes 0\n"));
  quitter.leave();
  EXPECT_TRUE(journal_.gets("ended"));
  EXPECT_TRUE(fs::is_empty(folder_.path()));

  Wire wire(port());
  EXPECT_EQ(wire.request("PUT /", length(kSize)).send(half).send(half).reply().body, "30000000");
  EXPECT_EQ(fs::file_size(path), kSize);
  EXPECT_EQ(wire.request("PUT /", length(0)).reply().body, "0");
}

TEST_F(Uploads, ARoutesLimitIsA413ThatTheErrorHooksSee) {
  app_.error([](Exchange& x, const std::exception& error) { x.send(std::string("hook: ") + error.what()); });
  app_.post("/ignores", note("ran")).max_body(4);
  app_.post("/reads", [](Exchange& x) { x.send(Upload(x).text()); }).max_body(4);
  const Reply declared = call("POST /ignores", length(5));
  EXPECT_EQ(declared.status, 413);
  EXPECT_EQ(declared.body, "hook: the body is larger than 4 bytes");
  EXPECT_THAT(declared.head, HasSubstr("Connection: close"));
  EXPECT_EQ(journal_.text(), "");

  Wire wire(port());
  wire.request("POST /reads", "Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n").read_head();
  EXPECT_EQ(wire.send(chunk("abc") + chunk("de")).reply().status, 413);
  EXPECT_EQ(Wire(port()).request("POST /reads", length(4)).send("abcd").reply().body, "abcd");
}

TEST_F(Uploads, WhatIsLeftUnreadDoesNotBecomeTheNextRequest) {
  app_.post("/", [](Exchange& x) {
    x.request().read_some();
    EXPECT_THROW(x.request().body(), std::logic_error);
  });
  const std::string body(200'000, 'x');
  Wire wire(port());
  EXPECT_EQ(wire.request("POST /", length(body.size())).send(body).reply().status, 200);
  EXPECT_EQ(
      wire.request("POST /", "Transfer-Encoding: chunked\r\n").send(chunk(body) + "0\r\n\r\n").reply().status,
      200);
  EXPECT_EQ(wire.request("GET /missing").reply().status, 404);
}

}  // namespace
}  // namespace eleventh
