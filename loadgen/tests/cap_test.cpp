// The pure parts of the search for a cap. The simulation tests the judge together with the experiment.

#include <gmock/gmock.h>

#include "loadgen/cap/cause/cause.h"
#include "loadgen/cap/evidence/mask_sql.h"
#include "loadgen/cap/evidence/metrics_source.h"
#include "loadgen/cap/judge/admission.h"
#include "loadgen/cap/judge/curve.h"
#include "loadgen/cap/judge/turnover.h"

namespace eleventh::loadgen::cap {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

constexpr Instant kStart = Instant() + 1h;

// Streams that all open at the start. Each is given as the times of its events.
Record streams(const std::vector<std::vector<Duration>>& users) {
  Record record{.started = kStart, .baseline = Baseline{}};
  for (const std::vector<Duration>& events : users) {
    Visit& visit = record.visits.emplace_back(
        Visit{.user = static_cast<int>(record.visits.size()) + 1, .started = kStart, .headers = kStart});
    for (const Duration time : events) {
      visit.deliveries.push_back(kStart + time);
    }
  }
  return record;
}

TEST(Admission, AUserIsKeptOutOnlyPastThePatience) {
  const Record record = streams({{1ms}, {1ms}, {}});
  EXPECT_EQ(assess_admission(record, kStart, kStart + 2s).kept_out, nullptr);
  const Admission later = assess_admission(record, kStart, kStart + 3s);
  EXPECT_EQ(later.kept_out, &record.visits[2]);
  EXPECT_EQ(later.peak, 2);
}

TEST(Admission, AGreetingIsNotBeingServed) {
  const Record record = streams({{1ms, 100ms, 1s, 2s, 3s}, {1ms}, {1ms}});
  EXPECT_EQ(assess_admission(record, kStart, kStart + 3s).peak, 1);
}

TEST(Admission, OneBroadcastThatLaterUsersMissedKeepsNobodyOut) {
  EXPECT_EQ(assess_admission(streams({{1ms, 2ms}, {3ms}, {3ms}}), kStart, kStart + 9s).kept_out, nullptr);
}

TEST(Admission, APeakIsSureOnlyOnceASlowStarterWouldHaveShown) {
  const Record record = streams({{1s}, {1s}, {}});
  EXPECT_FALSE(assess_admission(record, kStart, kStart + 2s).peak_is_sure);
  EXPECT_TRUE(assess_admission(record, kStart, kStart + 3s).peak_is_sure);
}

TEST(Turnover, UsersWhoStartOnlyWhenOthersEndAreQueued) {
  const auto share_if_the_last_starts_at = [](Duration start) {
    const std::vector<Duration> prompt{1ms, 2ms, 3ms, 4s};
    Record record = streams({prompt, prompt, prompt, {1ms, start, start}});
    record.visits[0].completed = record.visits[0].gone = kStart + 4s;
    return share_queued(record, 4, kStart, kStart + 4s);
  };
  EXPECT_NEAR(share_if_the_last_starts_at(3ms), 0, 0.01);
  EXPECT_NEAR(share_if_the_last_starts_at(4s), 0.25, 0.01);
}

TEST(Curve, AWaveShowsItsSlotsHoweverUnevenlyTheyServe) {
  // Two slots serve 1, 3, 1 and 3 seconds of work: one until 5 s, the other until 3 s.
  const Round wave{
      .kind = Round::Kind::kWave, .users = 4, .deliveries = 4, .user_seconds = 11, .finishes = {5, 3, 2, 1}};
  EXPECT_DOUBLE_EQ(served_at_once(wave, 2), 2);
}

TEST(Judge, NothingPassesThatWasNotWatched) {
  Record record = streams({{1ms}, {1ms}});
  record.plan.max = 2;
  record.ended = kStart + 3s;
  EXPECT_EQ(judge(record).finding, Finding::kInconclusive);
  record.phases.push_back({.users = 2, .from = kStart + 2ms, .to = record.ended});
  EXPECT_EQ(judge(record).finding, Finding::kNoLimit);
}

TEST(Judge, UsersWhoAreSentAwayAsTheWatchEndsStillCount) {
  Record record = streams({{1ms, 2ms}, {1ms}, {1ms}});
  record.plan.max = 3;
  record.ended = kStart + 3s;
  record.phases.push_back({.users = 3, .from = kStart + 5ms, .to = record.ended});
  for (Visit& visit : record.visits) {
    visit.gone = record.ended;
    visit.left = true;
  }
  EXPECT_EQ(judge(record).finding, Finding::kInconclusive);
}

TEST(Judge, AQuietStreamDoesNotPassIfSomeGotLessThanTheFirstUser) {
  Record record = streams({{1ms, 500ms}, {1ms, 500ms}, {1ms, 500ms}, {1ms}});
  record.plan.max = 4;
  record.ended = kStart + 9s;
  record.phases.push_back({.users = 4, .from = kStart + 1s, .to = record.ended});
  EXPECT_EQ(judge(record).finding, Finding::kInconclusive);
}

TEST(Judge, ALeakHuntThatIsCutShortPassesOnlyIfTheServiceServesAfterwards) {
  Record record = streams({{1ms}, {2s}});
  record.plan.mode = Mode::kAbort;
  record.ending = Record::Ending::kDeadline;
  record.triggers = 1;
  EXPECT_EQ(judge(record).finding, Finding::kInconclusive);
  record.phases.push_back({.kind = Phase::Kind::kAftermath, .from = kStart + 1s, .to = kStart + 3s});
  EXPECT_EQ(judge(record).finding, Finding::kNoLimit);
}

// Programs in a row on the ports from 1, each with the connections that come in to it.
Evidence chain(const std::vector<std::pair<std::string, int>>& programs) {
  Snapshot loaded{.entry = 0};
  for (const auto& [program, connections] : programs) {
    const int port = static_cast<int>(loaded.servers.size()) + 1;
    const std::string address = ":" + std::to_string(port);
    if (port > 1) {
      loaded.servers.back().links = {
          {.address = address, .port = port, .open = connections, .server = loaded.servers.size()}};
    }
    loaded.servers.push_back({.address = address,
                              .port = port,
                              .program = program,
                              .processes = {port},
                              .connections = connections});
  }
  return {.before = Snapshot{}, .loaded = loaded, .users = programs.front().second};
}

Verdict held(int cap) { return {.finding = Finding::kStall, .pattern = Pattern::kHeld, .cap = cap}; }

TEST(Cause, IsWhereMoreComeInThanGoOn) {
  const Limit limit = *conclude(streams({}), held(20),
                                chain({{"nginx", 31}, {"uvicorn", 31}, {"pgbouncer", 31}, {"postgres", 20}}))
                           .limit;
  EXPECT_EQ(limit.resource, Resource::kPool);
  EXPECT_EQ(limit.program, "pgbouncer");
  EXPECT_EQ(limit.pool->port, 4);
}

TEST(Cause, AServiceWithNoDatabaseIsNotToldToEndItsTransaction) {
  const Record record = streams({});
  for (const Evidence& evidence :
       {chain({{"node", 31}, {"llama", 12}}), chain({{"haproxy", 31}, {"node", 12}}), Evidence{}}) {
    EXPECT_THAT(advise(record, conclude(record, held(12), evidence)).fix, Not(HasSubstr("transaction")));
  }
}

TEST(Cause, APoolOfAnotherSizeIsNotBlamed) {
  const Limit limit = *conclude(streams({}), held(20), chain({{"node", 31}, {"postgres", 4}})).limit;
  EXPECT_EQ(limit.resource, Resource::kUnknown);
  EXPECT_EQ(limit.program, "node");
}

TEST(Cause, AFullCpuExcusesAQueueUnlessAPoolIsFullToo) {
  const Round plateau{
      .users = 200, .deliveries = 1800, .user_seconds = 200, .cpu = {.full_program = "app", .full_cores = 1}};
  const Verdict queue{
      .finding = Finding::kStall,
      .pattern = Pattern::kQueue,
      .cap = 90,
      .estimate = Estimate{.served = 90, .alone = 50ms, .plateau = plateau, .bearable_wait = 600ms}};
  EXPECT_EQ(conclude(streams({}), queue, chain({{"app", 300}})).verdict.finding, Finding::kNoLimit);
  EXPECT_EQ(conclude(streams({}), queue, chain({{"app", 300}, {"postgres", 100}})).verdict.cap, 100);
}

TEST(Cause, AProxyIsNotBlamedForRepliesThatWereNotSeenToPass) {
  const Verdict queue{
      .finding = Finding::kStall, .pattern = Pattern::kQueue, .cap = 5, .estimate = Estimate{.served = 5}};
  EXPECT_EQ(conclude(streams({}), queue, chain({{"nginx", 23}})).limit->resource, Resource::kUnknown);
}

TEST(MaskSql, HidesEveryLiteral) {
  EXPECT_EQ(mask_sql("select 1 /* the user's /* own */ session */ where k = 'SECRET'"),
            "select 1 where k = ?");
  EXPECT_EQ(mask_sql("select $1, \"it's\" -- don't\n, $a$ SECRET $a$, 1234, t2.x"),
            "select $1, \"it's\" , ?, ?, t2.x");
  EXPECT_EQ(mask_sql(R"(select 'a\', 'SECRET')"), "select ?");
  EXPECT_EQ(mask_sql("select 'cut off SECR"), "select ?");
}

TEST(Gauges, AreReadAndOtherTypesAreNot) {
  const char* text =
      "\xEF\xBB\xBF# TYPE requests counter\r\nrequests_total 7\r\n\r\n# TYPE pool gauge\r\n"
      "pool{name=\"a } \\\" b\"} 1.2e1 1700000000\r\npool{name=\"c\"} NaN\r\nplain 3";
  EXPECT_THAT(parse_gauges(text), ElementsAre(Pair("plain", 3), Pair(R"(pool{name="a } \" b"})", 12)));
}

}  // namespace
}  // namespace eleventh::loadgen::cap
