// One carrier is stuck, and the other serves on.

#include <list>
#include <semaphore>

#include "reference/tests/http/wire.h"

namespace eleventh {
namespace {

using Stalls = Served;

TEST_F(Stalls, NewConnectionsAndRequestsOnOldOnesAreServed) {
  std::counting_semaphore<> carrier_may_go(0);
  app_.get("/stuck", [&](Exchange&) {
    journal_.add("stuck");
    carrier_may_go.acquire();
  });
  app_.get("/health", [](Exchange& x) { VirtualThread([&] { x.response().body("ok"); }).join(); });
  std::list<Wire> kept_alive;
  for (int i = 0; i < 6; ++i)
    EXPECT_EQ(kept_alive.emplace_back(port()).request("GET /health").reply().body, "ok");

  // The rounds find the acceptor on the stuck carrier, and on the other.
  std::string rounds;
  for (int round = 0; round < 6; ++round) {
    Wire stuck(port());
    stuck.request("GET /stuck");
    rounds += rounds.empty() ? "stuck" : " stuck";
    ASSERT_TRUE(journal_.gets(rounds));
    for (Wire& wire : kept_alive) EXPECT_EQ(wire.request("GET /health").reply().body, "ok");
    EXPECT_THAT(kept_alive.front().request("GET /health", "Connection: close\r\n").read_to_end(),
                testing::EndsWith("ok"));
    kept_alive.pop_front();
    for (int i = 0; i <= round; ++i) EXPECT_EQ(call("GET /health").body, "ok");
    carrier_may_go.release();
    EXPECT_EQ(stuck.reply().status, 200);
    kept_alive.emplace_back(port());
  }
}

}  // namespace
}  // namespace eleventh
