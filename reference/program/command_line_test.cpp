#include <gmock/gmock.h>

#include "support/loopback_port.h"
#include "support/process.h"

namespace eleventh::support {
namespace {

using testing::HasSubstr;

TEST(ReferenceCommandLine, HasAVersionAndExamplesInEachHelp) {
  EXPECT_EQ(run({REFERENCE_PROGRAM, "--version"}).output, "eleventh-reference " ELEVENTH_VERSION "\n");
  EXPECT_THAT(run({REFERENCE_PROGRAM, "--help"}).output, HasSubstr("Examples:"));
  for (const char* command : {"serve", "adapter"}) {
    EXPECT_THAT(run({REFERENCE_PROGRAM, command, "--help"}).output, HasSubstr("Example:")) << command;
  }
  EXPECT_EQ(run({REFERENCE_PROGRAM, "serve", "--fast"}).status, 2);
}

TEST(ReferenceCommandLine, WritesPlainTextToATerminal) {
  const LoopbackPort closed;
  const std::string command =
      "\"$PROGRAM\" serve --port 0 --database postgresql://127.0.0.1:" + std::to_string(closed.number());
  const Finished finished =
      run({"script", "-qec", command, "/dev/null"}, std::chrono::seconds(100),
          {{"PROGRAM=" REFERENCE_PROGRAM, "SHELL=/bin/sh", "TERM=xterm", "NO_COLOR=1"}});
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.output, HasSubstr("eleventh-reference: "));
  EXPECT_THAT(finished.output, testing::Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace eleventh::support
