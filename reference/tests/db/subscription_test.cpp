#include "eleventh/threads/task_group.h"
#include "reference/tests/db/database.h"
#include "reference/tests/db/proxies.h"

namespace eleventh {
namespace {

class Subscriptions : public Database {
 protected:
  static std::string next(Subscription& subscription) {
    const Notification notification = subscription.next_for(kPatience).value_or(Notification{"(nothing)"});
    return notification.gap ? "(gap)" : notification.payload;
  }

  Pool pool_{options(1)};
};

TEST_F(Subscriptions, AnyNumberShareOneConnectionOutsideThePool) {
  constexpr int kFollowers = 200;
  std::atomic<int> ready = 0;
  TaskGroup followers;
  for (int i = 0; i < kFollowers; ++i) {
    followers.spawn([&, channel = i % 2 == 0 ? "Even \"ones\"; --" : "odd"] {
      Subscription subscription = pool_.listen(channel);
      ++ready;
      for (int n = 0; n < 20; ++n) EXPECT_EQ(next(subscription), channel + std::to_string(n));
    });
  }
  ASSERT_TRUE(eventually([&] { return ready == kFollowers; }));
  EXPECT_EQ(backends(), 1);
  EXPECT_EQ(pool_.stats().in_use, 0U);
  for (int n = 0; n < 20; ++n) {
    for (const char* channel : {"Even \"ones\"; --", "odd"})
      pool_.notify(channel, channel + std::to_string(n));
  }
  followers.join();
  EXPECT_TRUE(eventually([&] { return backends("query like 'unlisten %'") > 0; }));
}

TEST_F(Subscriptions, HearOnlyWhatIsCommittedAndMissNothingAfterTheyBegin) {
  for (int round = 0; round < 50; ++round) {
    Subscription subscription = pool_.listen("news");
    {
      const Transaction transaction = pool_.begin();
      pool_.notify("news", "rolled back");
    }
    pool_.notify("news", std::to_string(round));
    EXPECT_EQ(next(subscription), std::to_string(round));
  }
}

TEST_F(Subscriptions, ALostConnectionIsAGapAfterWhichNothingIsMissed) {
  Subscription subscription = pool_.listen("news");
  for (int round = 0; round < 3; ++round) {
    terminate_backends();
    EXPECT_EQ(next(subscription), "(gap)");
    observer_.notify("news", "after");
    EXPECT_EQ(next(subscription), "after");
  }
}

TEST_F(Subscriptions, OneThatFallsFarBehindGetsAGapAndHoldsUpNobody) {
  Subscription slow = pool_.listen("news");
  Subscription quick = pool_.listen("news");
  const std::string large(7000, 'x');
  for (int n = 0; n < 700; ++n) {
    pool_.notify("news", large);
    ASSERT_EQ(next(quick), large);
  }
  EXPECT_EQ(next(slow), "(gap)");
  pool_.notify("news", "after");
  EXPECT_EQ(next(slow), "after");
}

TEST_F(Subscriptions, ABadNameCostsTheOthersNothing) {
  Subscription good = pool_.listen("news");
  EXPECT_THROW((void)pool_.listen(std::string(64, 'x')), std::invalid_argument);
  EXPECT_THROW((void)pool_.listen("\xff"), DatabaseError);
  pool_.notify("news", "still here");
  EXPECT_EQ(next(good), "still here");
}

TEST_F(Subscriptions, EndWithThePoolOrACancellationAndNeedAServer) {
  Subscription subscription = pool_.listen("news");
  TaskGroup group({.timeout = 1ms});
  auto& cancelled = group.spawn([&] { return subscription.next(); });
  group.join();
  EXPECT_THROW(cancelled.get(), Cancelled);
  pool_.close();
  EXPECT_THROW(subscription.next(), DatabaseUnavailable);

  const support::LoopbackPort closed;
  Pool unreachable({.url = "host=127.0.0.1 port=" + std::to_string(closed.number()), .shutdown = &shutdown_});
  EXPECT_THROW((void)unreachable.listen("news"), DatabaseUnavailable);
}

TEST_F(Subscriptions, APoolerThatWouldSwallowThemIsNamed) {
  const PgBouncer pooler(postgres(), 2);
  PoolOptions pooled = options(2);
  pooled.url = postgres().url_via(pooler.port());
  EXPECT_THAT([&] { (void)Pool(pooled).listen("news"); },
              ThrowsMessage<DatabaseError>(HasSubstr("db.listen_url")));
  pooled.listen_url = postgres().url();
  Pool pool(pooled);
  Subscription subscription = pool.listen("news");
  pool.notify("news", "through the pooler");
  EXPECT_EQ(next(subscription), "through the pooler");
}

}  // namespace
}  // namespace eleventh
