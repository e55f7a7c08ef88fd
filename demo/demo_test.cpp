#include <gmock/gmock.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "support/process.h"
#include "support/scratch_folder.h"

namespace eleventh::support {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

// The demo gets a temporary folder of its own, which also marks its descendants.
class Demo : public testing::Test {
 protected:
  Demo() { chmod(temporary_.path().c_str(), 0755); }

  void TearDown() override {
    EXPECT_TRUE(std::filesystem::is_empty(temporary_.path()));
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (has_descendants() && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(10ms);
    EXPECT_FALSE(has_descendants());
  }

  bool has_descendants() const {
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      std::ostringstream environment;
      environment << std::ifstream(entry.path() / "environ").rdbuf();
      if (environment.str().contains(variable_)) return true;
    }
    return false;
  }

  ScratchFolder temporary_;
  std::string variable_ = "TMPDIR=" + temporary_.path().string();
};

TEST_F(Demo, ObservesTheStallAndItsFix) {
  const Finished demo = run({DEMO_PROGRAM}, 100s, {{variable_}});
  EXPECT_EQ(demo.status, 0) << demo.output << demo.error_output;
  EXPECT_THAT(demo.output, HasSubstr("keeps a database connection"));
  EXPECT_THAT(demo.output + demo.error_output, Not(HasSubstr("\x1b")));
}

TEST_F(Demo, HasHelpAndAVersionAndNoOtherOption) {
  EXPECT_EQ(run({DEMO_PROGRAM, "--version"}).output, "eleventh-demo " ELEVENTH_VERSION "\n");
  EXPECT_THAT(run({DEMO_PROGRAM, "--help"}).output, HasSubstr("Examples:"));
  EXPECT_EQ(run({DEMO_PROGRAM, "--fast"}).status, 2);
}

TEST_F(Demo, ColoursATerminalUnlessToldNotTo) {
  const auto on_terminal = [&](const std::string& no_colour) {
    return Process(
        {"script", "-qec", "\"$DEMO\"", "/dev/null"},
        {{variable_, std::string("DEMO=") + DEMO_PROGRAM, "SHELL=/bin/sh", "TERM=xterm", no_colour}});
  };
  Process coloured = on_terminal("NO_COLOR=");
  Process plain = on_terminal("NO_COLOR=1");
  ASSERT_TRUE(coloured.wait(100s) && plain.wait(100s));
  EXPECT_THAT(coloured.output(), HasSubstr("\x1b[1;31mThe service serves"));
  EXPECT_THAT(plain.output(), testing::AllOf(HasSubstr("The service serves"), Not(HasSubstr("\x1b[1;"))));
}

TEST_F(Demo, LeavesNothingBehindWhenItsReaderStopsEarly) {
  const Finished demo = run({"sh", "-c", "\"$0\" 2>&1 | head -1", DEMO_PROGRAM}, 100s, {{variable_}});
  EXPECT_THAT(demo.output, testing::StartsWith("The trap"));
}

TEST_F(Demo, LeavesNothingBehindOnCtrlC) {
  Process demo({DEMO_PROGRAM}, {{variable_}});
  ASSERT_TRUE(demo.wait_for_error_output("user 10", 60s));
  EXPECT_TRUE(has_descendants());
  demo.signal(SIGINT);
  EXPECT_EQ(demo.wait(60s), 128 + SIGINT);
}

}  // namespace
}  // namespace eleventh::support
