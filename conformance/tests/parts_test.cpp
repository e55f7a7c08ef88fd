#include <gmock/gmock.h>

#include <set>

#include "conformance/base/errors.h"
#include "conformance/base/text.h"
#include "conformance/engine/shrink.h"
#include "conformance/profiles/catalog.h"
#include "conformance/report/report.h"
#include "conformance/subject/messages.h"

namespace eleventh::conformance {
namespace {

TEST(Catalog, RulesAndPropertiesMapOntoEachOther) {
  std::multiset<std::string_view> names;
  std::set<std::string_view> judged;
  for (const auto& profile : profiles()) {
    for (const auto& property : profile.properties) {
      names.insert(property.name);
      judged.insert(property.rules.begin(), property.rules.end());
      EXPECT_FALSE(property.rules.empty()) << property.name;
    }
    for (const auto& rule : profile.rules) {
      names.insert(rule.id);
      EXPECT_FALSE(rule.reason.empty()) << rule.id;
    }
  }
  EXPECT_EQ(judged, select_rules({}, {}));
  for (const auto name : names) EXPECT_EQ(names.count(name), 1U) << name;
}

TEST(Catalog, EveryPropertyGeneratesForAnySeedAndTheSameAgain) {
  for (const auto& profile : profiles()) {
    for (const auto& property : profile.properties) {
      for (int index = 0; index < 100; ++index) {
        ASSERT_EQ(generate_case(property, index, index, 100).input,
                  generate_case(property, index, index, 100).input)
            << property.name;
      }
    }
  }
}

TEST(Shrinking, EndsForEveryPropertyEvenIfEveryVariantFails) {
  for (const auto& profile : profiles()) {
    for (const auto& property : profile.properties) {
      int steps = 0;
      minimise(
          property, generate_case(property, 1, 0, 1), [&](const Case&) { return ++steps < 1000; },
          [] { return false; });
      EXPECT_LT(steps, 1000) << property.name;
    }
  }
}

// A run that has exercised FIN-1 and HOOK-4, and shown one of them broken.
Results results_with_two_suspects(bool blame_is_unsettled) {
  Results results;
  results.ledger.count({.exercised = {"FIN-1", "HOOK-4"}});
  results.ledger.establish(
      {.violation = {{{"FIN-1"}, "HOOK-4", "skipped"}}, .blame_is_unsettled = blame_is_unsettled});
  return results;
}

Verdict verdict_on(std::string_view rule, Results results) {
  return make_report({.rules = {rule}}, std::move(results), /*strict=*/true).rules.at(0).verdict;
}

TEST(Verdicts, ASuspectThatShrinkingHadNoTimeToClearDoesNotPass) {
  EXPECT_EQ(verdict_on("FIN-1", results_with_two_suspects(true)), Verdict::kFail);
  EXPECT_EQ(verdict_on("HOOK-4", results_with_two_suspects(true)), Verdict::kInconclusive);
  EXPECT_EQ(verdict_on("HOOK-4", results_with_two_suspects(false)), Verdict::kPass);
}

TEST(Verdicts, ARuleWithCasesLeftOutDoesNotPass) {
  Results results;
  results.ledger["POOL-1"] = {.cases = 1, .left_out = 49};
  EXPECT_EQ(make_report({.rules = {"POOL-1"}}, std::move(results), /*strict=*/false).exit_status(), 3);
}

TEST(Printable, SpellsOutWhatATerminalOrXmlWouldChokeOn) {
  EXPECT_EQ(printable("é☃ \x1b[0m\n\xff\xc2\x9b\xe2\x98"), R"(é☃ \x1b[0m\n\xff\xc2\x9b\xe2\x98)");
}

TEST(Printable, MasksPasswords) {
  EXPECT_EQ(printable("a postgresql://ada:p@ss@db:5432/x?password=one&y=2 PGPASSWORD=two http://h:80/@"),
            "a postgresql://ada:***@db:5432/x?password=***&y=2 PGPASSWORD=*** http://h:80/@");
  EXPECT_EQ(excerpt(std::string(40, 'x') + " postgresql://ada:a-long-password@db").find("a-l"),
            std::string::npos);
}

TEST(ShellLine, QuotesWhatTheShellWouldRead) {
  EXPECT_EQ(shell_line({"a/b.py", "", "it's $HOME"}), R"(a/b.py '' 'it'\''s $HOME')");
}

TEST(Messages, AnAnnouncementMayFollowBanners) {
  EXPECT_FALSE(parse_announcement("Starting..."));
  EXPECT_FALSE(parse_announcement(R"({"level":"info"})"));
  EXPECT_EQ(parse_announcement(R"({"protocol":1,"port":80,"profiles":["core","future"]})")->port, 80);
  EXPECT_THROW(parse_announcement(R"({"protocol":1,"port":70000,"profiles":["core"]})"), NoJudgement);
  EXPECT_THROW(parse_announcement(R"({"protocol":1,"port":80,"profiles":[]})"), NoJudgement);
}

TEST(Messages, TokensMayBeNumbersOrNull) {
  const auto events = parse_events(parse_message(
      R"({"events":[{"request":"r","event":"leave","done":2.0,"threw":true,"thread":17,"state":null}]})"));
  ASSERT_EQ(events.size(), 1U);
  EXPECT_EQ(events[0].thread, "17");
  EXPECT_EQ(events[0].state, "");
  EXPECT_EQ(events[0].done, 2U);
}

TEST(Messages, AnEmptyListOfEventsMayBeNull) {
  EXPECT_TRUE(parse_events(parse_message(R"({"events":null})")).empty());
}

}  // namespace
}  // namespace eleventh::conformance
