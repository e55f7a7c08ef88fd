#include <gtest/gtest.h>

#include <functional>

#include "loadgen/tests/parse_in_pieces.h"

namespace eleventh::loadgen {
namespace {

using namespace std::string_literals;

// The result must not depend on where the network splits the bytes.
void check(const std::function<std::string(std::string_view, std::size_t)>& read, const std::string& bytes,
           const std::string& wanted) {
  for (std::size_t piece = 1; piece <= bytes.size(); ++piece) {
    ASSERT_EQ(read(bytes, piece), wanted) << bytes << " in pieces of " << piece;
  }
}

const std::string kChunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

TEST(ResponseParser, FramesEachKindOfBody) {
  check(read_response, "HTTP/1.1 200 \r\nContent-Length: 2\r\n\r\nabsurplus", "200 ab");
  check(read_response, "HTTP/1.0 200 OK\r\n\r\nto the end", "200 to the end");
  check(read_response, kChunked + "2;a=b\r\nab\r\n1\r\nc\r\n0\r\nSum: 3\r\n\r\n", "200 abc");
  check(read_response, kChunked + "0\r\n\r\n", "200 ");
  check(read_response, kChunked + "0\r\nA: \r\n\r\n", "200 ");
  check(read_response, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n", "304 ");
  check(read_response, "HTTP/1.1 101 Go\r\nUpgrade: websocket\r\n\r\nframes", "101 ");
}

TEST(ResponseParser, FailsOnWhatIsCutShortOrMalformed) {
  for (const std::string& bytes :
       {"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nab"s, "HTTP/1.1 200 OK\r\nA: b"s,
        "HTTP/1.1 100 Continue\r\n\r\n"s,
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab"s, "220 mail.example ready\r\n"s,
        kChunked + "2\r\nab\r\n", kChunked + "x\r\n\r\n", kChunked + "fffffffffffffffff\r\n"}) {
    check(read_response, bytes, "failed");
  }
}

TEST(ResponseParser, TakesHeadersUpToItsLimit) {
  const auto with_header = [](std::size_t size) {
    return "HTTP/1.1 204 OK\r\nA: " + std::string(size, 'a') + "\r\n\r\n";
  };
  EXPECT_EQ(read_response(with_header(65'000), 1400), "204 ");
  EXPECT_EQ(read_response(with_header(66'000), 1400), "failed");
}

const auto kSse = std::bind_front(read_events, "Text/Event-Stream; charset=utf-8");

TEST(EventSplitter, GivesOnlyWhatABrowserWouldDispatch) {
  check(kSse, ": hello\n\nretry: 3000\n\nevent: a\nid: 1\n\ndatabase: x\n\ndata: unfinished\n", ".....");
  check(kSse, "\uFEFFdata: a\r\n: b\r\ndata:  c\r\n\r\ndata\r\rdata:d\n\n", "(a\n c)()(d)");
  check(kSse, "data: full\nevent: error\n\nevent: error-report\ndata: a\n\n", "!(full)(a)");
}

TEST(EventSplitter, GivesLinesOfJsonAndGrpcMessages) {
  check(std::bind_front(read_events, "application/x-ndjson"), "{}\r\n \n\x1E[1]\n2", "({}).([1])(2)");
  check(std::bind_front(read_events, "application/grpc+proto"),
        "\0\0\0\0\0\0\0\0\1\1"s + std::string(257, 'a') + "\0\0\0\0\2x"s,
        "()(" + std::string(257, 'a') + ')');
}

TEST(EventSplitter, KeepsOnlyTheStartOfAHugeEvent) {
  EXPECT_LE(kSse("data: " + std::string(3 << 20, 'a') + "\n\n", 65536).size(), (1U << 20U) + 2);
}

}  // namespace
}  // namespace eleventh::loadgen
