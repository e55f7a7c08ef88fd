// What eleventh-dev and every program made with run_service() do alike.

#include "reference/tests/http/wire.h"

namespace eleventh {
namespace {

using Command = std::vector<std::string>;
using testing::StartsWith;

Command operator+(Command command, const Command& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

// Runs a command with both its outputs on a pipe whose reader has gone, and prints its exit status.
const Command kIntoAClosedPipe{"bash", "-c", R"(exec 3> >(:); wait $!; "$@" >&3 2>&3; echo $?)", "-"};

class CommandLines : public testing::TestWithParam<Command> {
 protected:
  static support::Finished run(const Command& arguments) { return support::run(GetParam() + arguments); }
  const std::string name_ = std::filesystem::path(GetParam().front()).filename();
};
INSTANTIATE_TEST_SUITE_P(Programs, CommandLines,
                         testing::Values(Command{LIMITS_SERVICE}, Command{DEV_PROGRAM, APP_ONE}));

TEST_P(CommandLines, HaveAVersionAndAHelpWithExamples) {
  for (const Command& start : {Command{GetParam().front()}, GetParam() + Command{"--server.port", "0"}}) {
    const support::Finished version = support::run(start + Command{"--version"});
    EXPECT_EQ(version.status, 0);
    EXPECT_THAT(version.output, AllOf(StartsWith(name_ + " "), HasSubstr(ELEVENTH_VERSION)));
    for (const char* flag : {"--help", "-h"}) {
      const support::Finished help = support::run(start + Command{flag});
      EXPECT_EQ(help.status, 0);
      EXPECT_THAT(help.output, AllOf(HasSubstr("Examples:\n  " + name_), HasSubstr("--db.url TEXT")));
    }
  }
}

TEST_P(CommandLines, TakeAValueThatLooksLikeAQuestionForAValue) {
  const support::Finished finished = run({"--server.port", "--help"});
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.error_output, HasSubstr("bad value for server.port"));
}

TEST_P(CommandLines, WritePlainTextToATerminal) {
  std::string line;
  for (const std::string& word : GetParam()) line += "'" + word + "' ";
  const support::Finished finished =
      support::run({"script", "-qec", line + "--help; " + line + "--fast=yes", "/dev/null"}, kPatience,
                   {{"SHELL=/bin/sh", "TERM=xterm", "NO_COLOR=1"}});
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.output,
              AllOf(HasSubstr("Examples"), HasSubstr("unknown key"), Not(HasSubstr("\x1b"))));
}

TEST_P(CommandLines, APipeThatIsClosedEarlyChangesNoExitStatus) {
  EXPECT_EQ(support::run(kIntoAClosedPipe + GetParam() + Command{"--help"}).output, "0\n");
  EXPECT_EQ(support::run(kIntoAClosedPipe + GetParam() + Command{"--fast=yes"}).output, "2\n");
}

TEST_P(CommandLines, AServiceOutlivesTheReaderOfItsOutput) {
  support::Process service(Command{"bash", "-c", R"(exec 3> >(:); wait $!; exec "$@" 2>&3)", "-"} +
                           GetParam() + Command{"--server.port=0"});
  EXPECT_EQ(Wire(announced_port(service)).request("GET /missing").reply().status, 404);
  EXPECT_EQ(service.stop(kPatience), 0);  // It logs that it is stopping.
}

}  // namespace
}  // namespace eleventh
