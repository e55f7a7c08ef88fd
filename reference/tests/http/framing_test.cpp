// RFC 9112, on a raw socket.

#include "reference/tests/http/wire.h"

namespace eleventh {
namespace {

using namespace std::string_literals;
using testing::EndsWith;

class Framing : public Served {
 protected:
  Framing() {
    app_.any("/*", [](Exchange& x) {
      const Request& request = x.request();
      x.send(std::string(request.path()) + "|" + std::string(request.header("x-note").value_or("-")) + "|" +
             request.body());
    });
  }
};

const std::string kPost = "POST / HTTP/1.1\r\nHost: a\r\n";
const std::string kChunked = kPost + "Transfer-Encoding: chunked\r\n\r\n";

TEST_F(Framing, RefusesWhatTwoParsersCouldReadDifferentlyAndServesOn) {
  std::string many_headers;
  for (int i = 0; i < 300; ++i) many_headers += "a: b\r\n";
  const std::vector<std::pair<std::string, int>> cases{
      {"GET / HTTP/1.1\r\n\r\n", 400},
      {"GET / HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n", 400},
      {"GET / HTTP/1.1\r\nHost: a b\r\n\r\n", 400},
      {"GET / HTTP/1.1\r\nHost : a\r\n\r\n", 400},
      {"GET / HTTP/1.1\r\n Host: a\r\n\r\n", 400},
      {"GET / HTTP/1.1\nHost: a\n\n", 400},
      {"GET / HTTP/1.1\r\nHost: a\n\n", 400},
      {"GET  / HTTP/1.1\r\nHost: a\r\n\r\n", 400},
      {"GET /a b HTTP/1.1\r\nHost: a\r\n\r\n", 400},
      {"GET /%zz HTTP/1.1\r\nHost: a\r\n\r\n", 400},
      {"GET /#a HTTP/1.1\r\nHost: a\r\n\r\n", 400},
      {"GET a HTTP/1.1\r\nHost: a\r\n\r\n", 400},
      {"GET * HTTP/1.1\r\nHost: a\r\n\r\n", 400},
      {"GET http://user:secret@a/ HTTP/1.1\r\nHost: a\r\n\r\n", 400},
      {"GET / HTTP/3.0\r\nHost: a\r\n\r\n", 400},
      {"GET /\r\n\r\n", 400},
      {"GET / \r\n\r\n", 400},
      {"\x16\x03\x01\x02\x00"s, 400},
      {kPost + "X: a\r\n b\r\n\r\n", 400},
      {kPost + "X: a\rb\r\n\r\n", 400},
      {kPost + "X: a\0b\r\n\r\n"s, 400},
      {kPost + ": a\r\n\r\n", 400},
      {kPost + "no colon\r\n\r\n", 400},
      {kPost + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", 400},
      {kPost + "Content-Length: 1, 2\r\n\r\nab", 400},
      {kPost + "Content-Length: +1\r\n\r\na", 400},
      {kPost + "Content-Length: -1\r\n\r\n", 400},
      {kPost + "Content-Length:\r\n\r\n", 400},
      {kPost + "Content-Length: 99999999999999999999\r\n\r\n", 400},
      {kPost + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400},
      {kPost + "Transfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n0\r\n\r\n", 400},
      {kPost + "Transfer-Encoding: gzip\r\n\r\n", 400},
      {kPost + "Transfer-Encoding: chunked, gzip\r\n\r\n0\r\n\r\n", 400},
      {kPost + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", 501},
      {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400},
      {kChunked + "z\r\n", 400},
      {kChunked + "0x1\r\na\r\n0\r\n\r\n", 400},
      {kChunked + "-1\r\n\r\n", 400},
      {kChunked + "1\na\n0\n\n", 400},
      {kChunked + "1;a=\"\n\"\r\na\r\n0\r\n\r\n", 400},
      {kChunked + "1\r\nab\r\n0\r\n\r\n", 400},
      {kChunked + "1\r\naXY0\r\n\r\n", 400},
      {kChunked + "fffffffffffffffff\r\n", 400},
      {kPost + "Expect: nothing\r\n\r\n", 417},
      {kPost + "Content-Length: 10485761\r\n\r\n", 413},
      {kChunked + "a00001\r\n", 413},
      {"GET /" + std::string(20'000, 'a'), 414},
      {kPost + "X: " + std::string(20'000, 'a'), 431},
      {kPost + many_headers + "\r\n", 431},
      {kChunked + "1;" + std::string(40'000, 'a'), 400},
  };
  for (const auto& [bytes, status] : cases) {
    Wire wire(port());
    const Reply reply = wire.send(bytes).reply();
    EXPECT_EQ(reply.status, status) << bytes.substr(0, 100);
    EXPECT_THAT(reply.head, HasSubstr("Connection: close"));
    EXPECT_EQ(wire.read_to_end(), "");
  }
  EXPECT_EQ(call("GET /").status, 200);
}

TEST_F(Framing, AcceptsLegalButUnusualRequestsWholeOrByteByByte) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\r\n\r\nGET /a HTTP/1.1\r\nhOsT:a\r\nX-Note: \t padded \t\r\n\r\n", "/a|padded|"},
      {"GET /a HTTP/1.0\r\n\r\n", "/a|-|"},
      {"GET /a HTTP/1.1\r\nHost:\r\nX-Note:\r\n\r\n", "/a||"},
      {"GET HTTP://[::1]:80/a?b HTTP/1.1\r\nHost: other\r\n\r\n", "/a|-|"},
      {"GET http://a?b HTTP/1.1\r\nHost: a\r\n\r\n", "/|-|"},
      {"PURGE /a/../%62/./%2f/é HTTP/1.1\r\nHost: a\r\nX-Note: é\r\n\r\n", "/b/%2F/%C3%A9|é|"},
      {"GET /../%2e%2E/a HTTP/1.1\r\nHost: a\r\nContent-Length: 002\r\n\r\nhi", "/a|-|hi"},
      {kPost +
           "Transfer-Encoding: Chunked\r\n\r\n00A;n=\"v\"\r\n0123456789\r\n1\r\n!\r\n0\r\nX-Note: t\r\n\r\n",
       "/|-|0123456789!"},
      {kChunked + "0\r\n\r\n", "/|-|"},
  };
  for (const auto& [bytes, body] : cases) {
    EXPECT_EQ(Wire(port()).send(bytes).reply().body, body) << bytes;
    Wire slow(port());
    slow.read_size = 1;
    for (const char& byte : bytes) {
      slow.send({&byte, 1});
      this_thread::sleep_for(200us);  // Makes it likely that each arrives alone.
    }
    EXPECT_EQ(slow.reply().body, body) << bytes;
  }
  EXPECT_EQ(call("OPTIONS *").status, 204);
}

TEST_F(Framing, PipelinedResponsesKeepTheirOrderAndDoNotWaitForABlockedOne) {
  app_.get("/blocked", [&](Exchange&) { gate_.wait(); });
  Wire wire(port());
  wire.send("GET /1 HTTP/1.1\r\nHost: a\r\n\r\n" + kPost + "Content-Length: 1\r\n\r\n2" + kChunked +
            "1\r\n3\r\n0\r\n\r\nGET /blocked HTTP/1.1\r\nHost: a\r\n\r\n");
  for (const char* body : {"/1|-|", "/|-|2", "/|-|3"}) EXPECT_EQ(wire.reply().body, body);
  gate_.set();
  EXPECT_EQ(wire.reply().status, 200);
}

TEST_F(Framing, HeadAndEmptyStatusesHaveNoBody) {
  app_.get("/empty", [](Exchange& x) { x.send(204, "dropped"); });
  app_.get("/stream", [](Exchange& x) { x.stream([](BodyWriter& out) { out.write("dropped"); }); });
  Wire wire(port());
  EXPECT_THAT(wire.request("HEAD /a").read_head().head, HasSubstr("Content-Length: 5\r\n"));
  EXPECT_EQ(wire.request("HEAD /stream").read_head().status, 200);
  EXPECT_THAT(wire.request("GET /empty").read_head().head, Not(HasSubstr("Content-")));
  EXPECT_EQ(wire.request("GET /b").reply().status, 200);
}

TEST_F(Framing, ContinueComesBeforeTheBodyUnlessThatIsTooLarge) {
  Wire wire(port());
  EXPECT_EQ(wire.request("PUT /", "Expect: 100-continue\r\nContent-Length: 2\r\n").read_head().status, 100);
  EXPECT_EQ(wire.send("ok").reply().body, "/|-|ok");
  EXPECT_EQ(call("PUT /", "Expect: 100-continue\r\nContent-Length: 99999999\r\n").status, 413);
}

TEST_F(Framing, ABodyAtTheLimitArrivesWholeAndOneOverItSeesItsRefusal) {
  std::string body(options_.max_body, 'x');
  for (size_t i = 0; i < body.size(); i += 1001) body[i] = static_cast<char>(i);
  const std::string length = "Content-Length: " + std::to_string(body.size());
  EXPECT_TRUE(Wire(port()).request("PUT /", length + "\r\n").send(body).reply().body == "/|-|" + body);
  EXPECT_TRUE(Wire(port()).send(kChunked + "a00000\r\n" + body + "\r\n0\r\n\r\n").reply().body ==
              "/|-|" + body);
  EXPECT_EQ(Wire(port()).request("PUT /", length + "0\r\n").send(body).reply().status, 413);
}

TEST_F(Framing, ABodyShowsNothingOfTheOneBeforeIt) {
  Wire wire(port());
  char letter = 'a';
  for (const size_t size : {300'000, 200'000, 290'000, 310'000, 3000, 10, 0, 20}) {
    const std::string body(size, letter++);
    wire.send(kPost + "Content-Length: " + std::to_string(size) + "\r\n\r\n").send(body);
    EXPECT_TRUE(wire.reply().body == "/|-|" + body) << size;
  }
  EXPECT_EQ(wire.send(kChunked + "1\r\nz\r\n0\r\n\r\n").reply().body, "/|-|z");
  EXPECT_EQ(wire.request("GET /").reply().body, "/|-|");
}

TEST_F(Framing, Http10KeepsAliveOnlyIfAskedAndEndsAStreamByClosing) {
  app_.get("/stream", [](Exchange& x) { x.stream([](BodyWriter& out) { out.write("plain"); }); });
  Wire wire(port());
  EXPECT_THAT(wire.send("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").reply().head,
              HasSubstr("keep-alive"));
  EXPECT_THAT(wire.send("GET /stream HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").read_to_end(),
              EndsWith("Connection: close\r\n\r\nplain"));
}

TEST_F(Framing, AStreamThatFailsIsCutAndNeverLooksComplete) {
  app_.get("/stream", [](Exchange& x) {
    x.stream([](BodyWriter& out) {
      out.write("half");
      throw std::runtime_error("disk");
    });
  });
  EXPECT_THAT(Wire(port()).request("GET /stream").read_to_end(), EndsWith("4\r\nhalf\r\n"));
  Wire unchunked(port());
  unchunked.send("GET /stream HTTP/1.0\r\n\r\n").read_to_end();
  EXPECT_TRUE(unchunked.was_reset);
}

TEST_F(Framing, AClientThatHalfClosesGetsItsResponseButHalfABodyIsRefused) {
  EXPECT_EQ(Wire(port()).request("GET /").half_close().reply().status, 200);
  EXPECT_EQ(Wire(port()).send(kPost + "Content-Length: 5\r\n\r\nab").half_close().reply().status, 400);
}

TEST_F(Framing, SilentAndSlowClientsAreLetGo) {
  options_.idle_timeout = 500ms;
  options_.read_timeout = 50ms;
  options_.write_timeout = 50ms;
  app_.get("/endless", [&](Exchange& x) {
    x.on_close([&] { gate_.set(); });
    x.stream([](BodyWriter& out) {
      while (true) out.write(std::string(65536, 'x'));
    });
  });
  EXPECT_EQ(Wire(port()).send("GET / HT").reply().status, 408);
  EXPECT_EQ(Wire(port()).send(kPost + "Content-Length: 5\r\n\r\n").reply().status, 408);
  Wire deaf(port());
  deaf.request("GET /endless");
  EXPECT_TRUE(gate_.wait_for(kPatience));
  EXPECT_EQ(Wire(port()).read_to_end(), "");
}

TEST_F(Framing, AClientThatReadsByteByByteHoldsUpNobodyAndGetsAllOfALargeResponse) {
  std::string body(8 << 20, 'x');
  for (size_t i = 0; i < body.size(); i += 1001) body[i] = static_cast<char>(i);
  app_.get("/large", [&](Exchange& x) { x.send(body); });
  Wire slow(port());
  slow.read_size = 1;
  ASSERT_EQ(slow.request("GET /large").read_head().status, 200);
  std::string received;
  for (int i = 0; i < 20; ++i) {
    received += slow.read(10'000);
    EXPECT_EQ(call("GET /").status, 200);
  }
  slow.read_size = 65536;
  EXPECT_TRUE(received + slow.read(body.size() - received.size()) == body);
}

// The kernel calls a socket writable only once a third of its buffer is free, and that can be megabytes.
TEST_F(Framing, AClientThatReadsSlowlyButSteadilyIsNotLetGo) {
  constexpr size_t kSize = 16 << 20;
  options_.write_timeout = 2s;
  app_.get("/large", [&](Exchange& x) { x.send(std::string(kSize, 'x')); });
  Wire slow(port());
  ASSERT_EQ(slow.request("GET /large").read_head().status, 200);
  size_t received = 0;
  for (int i = 0; i < 50; ++i) {
    received += slow.read(20'000).size();
    this_thread::sleep_for(50ms);
  }
  EXPECT_EQ(received + slow.read(kSize - received).size(), kSize);
}

}  // namespace
}  // namespace eleventh
