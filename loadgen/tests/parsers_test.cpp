#include <gtest/gtest.h>

#include "loadgen/tests/parse_in_pieces.h"

namespace eleventh::loadgen {
namespace {

using namespace std::string_literals;

// The result must not depend on where the network splits the bytes.
void check(std::string (*read)(std::string_view, std::size_t), const std::string& bytes,
           const std::string& wanted) {
  for (std::size_t piece = 1; piece <= bytes.size(); ++piece) {
    ASSERT_EQ(read(bytes, piece), wanted) << bytes << " in pieces of " << piece;
  }
}

const std::string kChunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

TEST(ResponseReader, FramesEachKindOfBody) {
  check(read_response, "HTTP/1.1 200 \r\nContent-Length: 2\r\n\r\nabsurplus", "200 ab");
  check(read_response, "HTTP/1.0 200 OK\r\n\r\nto the end", "200 to the end");
  check(read_response, kChunked + "2;a=b\r\nab\r\n1\r\nc\r\n0\r\nSum: 3\r\n\r\n", "200 abc");
  check(read_response, kChunked + "0\r\n\r\n", "200 ");
  check(read_response, kChunked + "0\r\nA: \r\n\r\n", "200 ");
  check(read_response, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n", "304 ");
  check(read_response, "HTTP/1.1 101 Go\r\nUpgrade: websocket\r\n\r\nframes", "101 frames");
}

TEST(ResponseReader, FailsOnWhatIsCutShortOrMalformed) {
  for (const std::string& bytes :
       {"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nab"s, "HTTP/1.1 200 OK\r\nA: b"s,
        "HTTP/1.1 100 Continue\r\n\r\n"s,
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab"s, "220 mail.example ready\r\n"s,
        kChunked + "2\r\nab\r\n", kChunked + "x\r\n\r\n", kChunked + "fffffffffffffffff\r\n"}) {
    check(read_response, bytes, "failed");
  }
}

TEST(ResponseReader, TakesHeadersUpToItsLimit) {
  const auto with_header = [](std::size_t size) {
    return "HTTP/1.1 204 OK\r\nA: " + std::string(size, 'a') + "\r\n\r\n";
  };
  EXPECT_EQ(read_response(with_header(65'000), 1400), "204 ");
  EXPECT_EQ(read_response(with_header(66'000), 1400), "failed");
}

TEST(SseScanner, CountsOnlyWhatABrowserWouldDispatch) {
  check(read_events, ": hello\n\nretry: 3000\n\nevent: a\nid: 1\n\ndatabase: x\n\ndata: unfinished\n", "0");
  check(read_events,
        "\xEF\xBB\xBF"
        "data: a\r\ndata: b\r\n\r\ndata\r\rdata:c\n\n",
        "3");
}

TEST(SseScanner, TellsAnOpeningErrorFromALaterOne) {
  check(read_events, ": hi\n\ndata: full\nevent: error\n\n", "1 error");
  check(read_events, "event: error-report\ndata: a\n\nevent: error\ndata: b\n\n", "2");
}

TEST(WebSocketScanner, CountsMessagesAnswersPingsAndReadsTheCloseCode) {
  check(read_frames, "\x89\x02hi"s, "0 0\x8A\x82\0\0\0\0hi"s);
  check(read_frames, "\x01\x01x\x80\x00\x82\x7E\x01\x00"s + std::string(256, '\x88'), "2 0");
  check(read_frames, "\x88\x02\x03\xF5\x81\x00"s, "0 1013");
}

TEST(WebSocketScanner, OurFramesStateTheirLengthInTheShortestForm) {
  EXPECT_EQ(websocket_text_frame("a"), "\x81\x81\0\0\0\0a"s);
  EXPECT_EQ(websocket_text_frame(std::string(126, 'a')).substr(0, 4), "\x81\xFE\0\x7E"s);
  EXPECT_EQ(websocket_text_frame(std::string(65536, 'a')).substr(0, 10), "\x81\xFF\0\0\0\0\0\1\0\0"s);
}

}  // namespace
}  // namespace eleventh::loadgen
