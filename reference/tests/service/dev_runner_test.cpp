// The development runner, as a process.

#include <csignal>

#include "reference/tests/http/wire.h"
#include "support/scratch_folder.h"

namespace eleventh {
namespace {

TEST(DevRunner, SwapsTheAppWhenItIsRebuiltAndKeepsItIfTheNewOneWillNotLoad) {
  namespace fs = std::filesystem;
  const support::ScratchFolder folder;
  const fs::path library = folder.path() / "my app.so";
  const auto rebuild = [&](const char* from, double part) {
    const fs::path next = folder.path() / "next";
    fs::copy_file(from, next);
    fs::resize_file(next, static_cast<uintmax_t>(static_cast<double>(fs::file_size(next)) * part));
    fs::rename(next, library);
  };
  rebuild(APP_ONE, 1);
  support::Process runner({DEV_PROGRAM, library, "--server.port", "0"});
  Wire wire(announced_port(runner));
  EXPECT_EQ(wire.request("GET /").reply().body, "one");

  rebuild(APP_TWO, 0.02);
  ASSERT_TRUE(runner.wait_for_error_output("keeping the old app", kPatience)) << runner.error_output();
  EXPECT_EQ(wire.request("GET /").reply().body, "one");
  EXPECT_THAT(runner.error_output(), Not(HasSubstr("stopped one")));

  rebuild(APP_TWO, 1);
  ASSERT_TRUE(runner.wait_for_error_output("reloaded", kPatience)) << runner.error_output();
  EXPECT_EQ(wire.request("GET /").reply().body, "two");
  EXPECT_EQ(runner.stop(kPatience), 0);
  EXPECT_THAT(runner.error_output(),
              AllOf(HasSubstr("stopped one"), HasSubstr("stopped two"), Not(HasSubstr("left"))));
}

TEST(DevRunner, NamesAThreadThatWasLeftRunningAndStillExits) {
  support::Process runner({DEV_PROGRAM, APP_ONE, "--server.port=0", "--app.leak=yes"});
  announced_port(runner);
  EXPECT_EQ(runner.stop(kPatience), 0);
  EXPECT_THAT(runner.error_output(), HasSubstr("left 'forgotten' running"));
}

}  // namespace
}  // namespace eleventh
