#include <gmock/gmock.h>
#include <libpq-fe.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "support/escape.h"
#include "support/postgres.h"
#include "support/process.h"

namespace eleventh::support {
namespace {

using namespace std::chrono_literals;

// An escape sequence, its one-character form, a stray byte, half a surrogate pair, and text to keep.
constexpr std::string_view kHostile = "\x1b[1m\xc2\x9b\xff\xed\xa0\x80<é😀>\r\n";

TEST(Escape, LeavesATerminalOnlyText) {
  EXPECT_EQ(printable(kHostile), R"( [1m ????)"
                                 "<é😀>  ");
  EXPECT_EQ(spelled_out(kHostile, 100), R"(\x1b[1m\xc2\x9b\xff\xed\xa0\x80<é😀>\r\n)");
}

TEST(Escape, CutsBetweenCharacters) {
  EXPECT_EQ(spelled_out("aéé", 2), "aé...");
  EXPECT_EQ(spelled_out("aé", 2), "aé");
}

TEST(Escape, LeavesMarkupOnlyText) {
  EXPECT_EQ(escape_markup(kHostile), " [1m ????&lt;é😀&gt; \n");
  EXPECT_EQ(escape_markup(R"("&')"), "&quot;&amp;&#39;");
}

TEST(Process, CapturesBothOutputsAndTheStatus) {
  const Finished finished = run({"sh", "-c", "echo $WORD; echo err >&2; exit 7"}, 60s, {{"WORD=out"}});
  EXPECT_EQ(finished.status, 7);
  EXPECT_EQ(finished.output, "out\n");
  EXPECT_EQ(finished.error_output, "err\n");
}

TEST(Process, NamesAProgramThatCannotStart) {
  EXPECT_THAT([] { run({"no-such-program"}); },
              testing::ThrowsMessage<std::system_error>(testing::HasSubstr("no-such-program")));
}

TEST(Process, StopKillsAChildThatIgnoresTheRequest) {
  Process stubborn({"sh", "-c", "trap '' TERM; echo ready; sleep 100"});
  ASSERT_EQ(stubborn.read_line(60s), "ready");
  EXPECT_EQ(stubborn.stop(10ms), 128 + SIGKILL);
}

TEST(ThrowawayPostgres, ServesUntilStoppedAndAgainAfterStart) {
  ThrowawayPostgres database;
  PGconn* connection = PQconnectdb(database.url().c_str());
  EXPECT_EQ(PQstatus(connection), CONNECTION_OK) << PQerrorMessage(connection);
  PQfinish(connection);
  database.stop();
  EXPECT_EQ(PQping(database.url().c_str()), PQPING_NO_RESPONSE);
  database.start();
  EXPECT_EQ(PQping(database.url().c_str()), PQPING_OK);
}

TEST(ThrowawayPostgres, KeepsItsPortWhileStopped) {
  ThrowawayPostgres database;
  database.stop();
  const sockaddr_in address = loopback_address(database.port());
  const int stranger = socket(AF_INET, SOCK_STREAM, 0);
  ASSERT_GE(stranger, 0);
  EXPECT_NE(bind(stranger, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  close(stranger);
}

}  // namespace
}  // namespace eleventh::support
