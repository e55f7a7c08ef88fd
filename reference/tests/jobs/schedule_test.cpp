#include "eleventh/jobs/schedule.h"

#include <gmock/gmock.h>

#include <array>
#include <ctime>

namespace eleventh {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

// The next slots; all times are UTC.
std::vector<std::string> slots(const char* cron, const char* after, size_t count, const char* zone = "UTC") {
  constexpr const char* kFormat = "%Y-%m-%d %H:%M";
  std::tm parts{};
  strptime(after, kFormat, &parts);
  Instant at{std::chrono::seconds(timegm(&parts))};
  std::vector<std::string> found;
  while (found.size() < count) {
    at = Schedule::cron(cron).next_after(at, zone);
    const std::time_t seconds = at.time_since_epoch() / 1s;
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), kFormat, gmtime_r(&seconds, &parts));
    found.emplace_back(text.data());
  }
  return found;
}

TEST(Cron, ReadsListsRangesStepsAndNames) {
  EXPECT_THAT(slots("10-30/20,45 9 * * *", "2027-01-01 09:10", 3),
              ElementsAre("2027-01-01 09:30", "2027-01-01 09:45", "2027-01-02 09:10"));
  EXPECT_THAT(slots(" 0\t0 * JAN,mar Fri-Sun\r\n", "2027-01-29 12:00", 3),
              ElementsAre("2027-01-30 00:00", "2027-01-31 00:00", "2027-03-05 00:00"));
  EXPECT_THAT(slots("50/5 0 * * 7", "2027-01-01 00:00", 2),
              ElementsAre("2027-01-03 00:50", "2027-01-03 00:55"));
  EXPECT_THAT(slots("@Monthly", "2027-12-01 00:00", 1), ElementsAre("2028-01-01 00:00"));
  EXPECT_THAT(slots("0 0 29 2 *", "2096-03-01 00:00", 1), ElementsAre("2104-02-29 00:00"));
}

TEST(Cron, EitherDayFieldMatchesUnlessOneStartsWithAStar) {
  EXPECT_THAT(slots("0 0 13 * fri", "2027-01-08 00:00", 2),
              ElementsAre("2027-01-13 00:00", "2027-01-15 00:00"));
  EXPECT_THAT(slots("0 0 */2 * fri", "2027-01-01 00:00", 2),
              ElementsAre("2027-01-15 00:00", "2027-01-29 00:00"));
}

TEST(Cron, SaysWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "five fields"},
      {"0 0 0 * * *", "five fields"},
      {"60 * * * *", "'60' in the minute field"},
      {"1,,2 * * * *", "'' in the minute field"},
      {"*/0 * * * *", "step"},
      {"*/90 * * * *", "step"},
      {"* 22-2 * * *", "backwards"},
      {"* * 0 * *", "day of the month"},
      {"* * * janu *", "month field"},
      {"* * * * 99999999999999999999", "day of the week"},
      {"0 0 30 2 *", "never comes"},
      {std::string(2000, '1'), "at most"}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { Schedule::cron(bad.first); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(bad.second)));
  }
  EXPECT_THROW(slots("@daily", "2027-01-01 00:00", 1, "Europe/Atlantis"), std::invalid_argument);
}

// In 2027 Paris goes from 02:00 to 03:00 on 28 March, and from 03:00 to 02:00 on 31 October, both at 01:00
// UTC.
TEST(DaylightSaving, SkippedTimesAreDueOnceAtTheChange) {
  EXPECT_THAT(slots("15,45 2 * * *", "2027-03-27 01:30", 3, "Europe/Paris"),
              ElementsAre("2027-03-27 01:45", "2027-03-28 01:00", "2027-03-29 00:15"));
}

TEST(DaylightSaving, RepeatedTimesAreDueTheFirstTime) {
  EXPECT_THAT(slots("30 2 * * *", "2027-10-30 12:00", 2, "Europe/Paris"),
              ElementsAre("2027-10-31 00:30", "2027-11-01 01:30"));
  EXPECT_THAT(slots("30 2 * * *", "2027-10-31 01:10", 1, "Europe/Paris"), ElementsAre("2027-11-01 01:30"));
}

TEST(DaylightSaving, AnExpressionForEveryHourFollowsElapsedTime) {
  EXPECT_THAT(slots("10,40 * * * *", "2027-10-31 00:20", 4, "Europe/Paris"),
              ElementsAre("2027-10-31 00:40", "2027-10-31 01:10", "2027-10-31 01:40", "2027-10-31 02:10"));
  EXPECT_THAT(slots("30 * * * *", "2027-03-28 00:00", 2, "Europe/Paris"),
              ElementsAre("2027-03-28 00:30", "2027-03-28 01:30"));
}

TEST(DaylightSaving, HoldsForUnusualZonesAndFarYears) {
  EXPECT_THAT(slots("@daily", "2018-11-03 12:00", 2, "America/Sao_Paulo"),  // No midnight on 4 November.
              ElementsAre("2018-11-04 03:00", "2018-11-05 02:00"));
  EXPECT_THAT(slots("0 12 * * *", "2011-12-29 00:00", 3, "Pacific/Apia"),  // No 30 December.
              ElementsAre("2011-12-29 22:00", "2011-12-30 10:00", "2011-12-30 22:00"));
  EXPECT_THAT(slots("0 12 1 1,7 *", "2050-01-01 00:00", 2, "America/New_York"),
              ElementsAre("2050-01-01 17:00", "2050-07-01 16:00"));
}

TEST(Interval, SlotsAreTheSameWheneverAProcessStarts) {
  EXPECT_EQ(Schedule::every(5min).next_after(Instant(7min + 1s)), Instant(10min));
  EXPECT_EQ(Schedule::every(5min).next_after(Instant(10min)), Instant(15min));
  EXPECT_THROW(Schedule::every(0s), std::invalid_argument);
}

}  // namespace
}  // namespace eleventh
