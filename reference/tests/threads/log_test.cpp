#include "reference/tests/support.h"

namespace eleventh {
namespace {

TEST(Log, AFloodIsFoldedAndCounted) {
  const CapturedLog captured;
  constexpr int kFlood = 1000;
  for (int i = 0; i < kFlood; ++i) log(LogLevel::error, "request " + std::to_string(i) + " failed");
  for (int i = 0; i < 30; ++i) log(LogLevel::info, "order " + std::to_string(i) + " placed");
  EXPECT_TRUE(captured.gets("more like this: request 999 failed"));
  EXPECT_THAT(captured.text(), testing::AllOf(HasSubstr("request 0 failed"), HasSubstr("order 25 placed")));
  EXPECT_LT(captured.text().size(), kFlood * 5);
}

TEST(Log, ASinkThatIsStuckHoldsUpNobodyAndWhatIsLostIsCounted) {
  const Runtime runtime({.carriers = 1});
  Event unstuck;
  Journal seen;
  set_log_sink([&](LogLevel, std::string_view message) {
    unstuck.wait();
    seen.add(message.substr(0, 50));
  });
  on_virtual_thread([] {
    for (int i = 0; i < 200; ++i) log(LogLevel::info, std::to_string(i) + std::string(100'000, 'x'));
  });
  EXPECT_GT(dropped_log_entries(), 100);
  unstuck.set();
  EXPECT_TRUE(seen.gets("log entries were dropped"));
  set_log_sink(nullptr);
}

TEST(LogDeathTest, TheLastWordsBeforeACrashAreWritten) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH((log(LogLevel::error, "last words"), std::abort()), "last words");
}

}  // namespace
}  // namespace eleventh
