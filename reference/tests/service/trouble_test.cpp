// One request cannot end or freeze the process, and one whose client has left costs nothing.

#include <csignal>
#include <fstream>
#include <list>

#include "eleventh/db/pool.h"
#include "reference/tests/http/wire.h"
#include "support/faulty_link.h"
#include "support/postgres.h"

namespace eleventh {
namespace {

class Trouble : public testing::Test {
 protected:
  void start(const std::vector<std::string>& flags = {}, std::vector<std::string> command = {}) {
    command.insert(command.end(),
                   {TROUBLED_SERVICE, "--server.port=0", "--threads.carriers=2", "--server.drain=200ms"});
    command.insert(command.end(), flags.begin(), flags.end());
    port_ = announced_port(service_.emplace(command));
  }
  Reply get(const std::string& path) const { return Wire(port_).request("GET " + path).reply(); }
  bool logs(const std::string& text) { return service_->wait_for_error_output(text, kPatience); }
  bool measures(const std::string& name, int value) const {
    const std::string line = "eleventh_pool_" + name + R"({pool="default"} )" + std::to_string(value) + "\n";
    return eventually([&] { return get("/metrics").body.contains(line); });
  }
  size_t resident_megabytes() const {
    size_t size = 0;
    size_t pages = 0;
    std::ifstream("/proc/" + std::to_string(service_->pid()) + "/statm") >> size >> pages;
    return pages * getpagesize() >> 20;
  }

  std::optional<support::Process> service_;
  uint16_t port_ = 0;
};

#if !defined(__SANITIZE_ADDRESS__)  // It keeps freed memory, and makes frames larger.
TEST_F(Trouble, WhatRunsOnAnOrdinaryThreadRunsHereAndItsPagesComeBack) {
  start();
  EXPECT_EQ(get("/match/" + std::string(10'000, 'a')).body, "yes");
  std::list<Wire> streams;
  for (int i = 0; i < 30; ++i)
    EXPECT_THAT(streams.emplace_back(port_).request("GET /deep").read_through("6291456"),
                HasSubstr("6291456"));
  EXPECT_TRUE(eventually([&] { return resident_megabytes() < 40; }));
}

TEST_F(Trouble, MemoryComesBackAfterLargeResults) {
  const support::ThrowawayPostgres database;
  start({"--db.url=" + database.url()});
  std::list<Wire> users;
  for (int i = 0; i < 5; ++i) {
    users.emplace_back(port_).request("GET /sql?text=select+repeat('x',20000000)");
    users.emplace_back(port_).request("GET /sql?text=select+repeat('x',100)+from+generate_series(1,200000)");
  }
  for (Wire& user : users) EXPECT_EQ(user.reply().status, 200);
  // Of over 300. glibc keeps up to twice its largest recent block at the top of each carrier's heap.
  EXPECT_TRUE(eventually([&] { return resident_megabytes() < 110; })) << resident_megabytes();
}
#endif

TEST_F(Trouble, AnUnreadStandardErrorStopsNeitherServingNorTheStop) {
  start({}, {"bash", "-c", R"(exec "$@" 2> >(exec sleep 1000 >/dev/null 2>&1))", "bash"});
  for (int i = 0; i < 200; ++i) ASSERT_EQ(get("/chatter/" + std::to_string(i)).status, 200);
  EXPECT_THAT(get("/metrics").body, testing::ContainsRegex("eleventh_log_dropped_total [1-9]"));
  service_->signal(SIGTERM);
  EXPECT_EQ(service_->wait(kPatience), 0);
}

TEST_F(Trouble, AStopOutlastsADeadlockAndNamesIt) {
  start({"--threads.pinning_threshold=0"});
  Wire stuck(port_);
  stuck.request("GET /deadlock");
  ASSERT_TRUE(logs("about to deadlock"));
  EXPECT_EQ(get("/health").body, "ok");
  service_->signal(SIGTERM);
  EXPECT_EQ(service_->wait(kPatience), 1);
  EXPECT_THAT(service_->error_output(), HasSubstr("during GET /deadlock is pinning its carrier"));
}

TEST_F(Trouble, AStopOutlastsAFrozenDatabaseAndNamesIt) {
  const support::ThrowawayPostgres database;
  support::FaultyLink link(database.port());
  start({"--db.url=" + database.url_via(link.port())});
  link.fail_after("commit", support::FaultyLink::Fault::freeze);
  Wire stuck(port_);
  stuck.request("GET /sql");
  ASSERT_TRUE(logs("began"));
  service_->signal(SIGTERM);
  EXPECT_EQ(service_->wait(kPatience), 1);
  EXPECT_THAT(service_->error_output(),
              HasSubstr("GET /sql: holds 1 database connection, waits for the database"));
}

class Departures : public Trouble {
 protected:
  Departures() {
    observer_.script("create table notes (id int)");
    start({"--db.url=" + database_.url(), "--db.maximum_pool_size=1"});
  }
  // It keeps the slot until it is sent a byte.
  Wire& hold_the_slot() {
    holder_.emplace(port_).request("GET /sql?hold", "Content-Length: 1\r\n");
    EXPECT_TRUE(logs("began"));
    return *holder_;
  }
  size_t notes() { return observer_.query("select from notes").size(); }

  const support::ThrowawayPostgres database_;
  Shutdown shutdown_;
  Pool observer_{{.url = database_.url(), .shutdown = &shutdown_}};
  std::optional<Wire> holder_;
};

TEST_F(Departures, AWaiterThatHasLeftGivesUpItsPlaceAndOneThatHalfClosedDoesNot) {
  Wire& holder = hold_the_slot();
  Wire leaver(port_);
  Wire old_leaver(port_);
  Wire stayer(port_);
  stayer.request("GET /sql").half_close();
  leaver.request("GET /sql?text=insert+into+notes+values(1)");
  old_leaver.send("GET /sql?text=insert+into+notes+values(1) HTTP/1.0\r\n\r\n");
  ASSERT_TRUE(measures("waiting", 3));
  leaver.leave();
  old_leaver.leave();
  EXPECT_TRUE(measures("abandoned_total", 2));
  EXPECT_EQ(holder.send("x").reply().status, 200);
  EXPECT_EQ(stayer.reply().status, 200);
  EXPECT_EQ(notes(), 0);
  EXPECT_THAT(service_->error_output(), Not(HasSubstr("failed")));
}

TEST_F(Departures, OneIsNoticedBehindABodyThatNobodyHasRead) {
  Wire& holder = hold_the_slot();
  Wire stayer(port_);
  Wire leaver(port_);
  const std::string headers = "Content-Length: 5000000\r\n";
  stayer.request("GET /sql", headers).fill_the_buffers();
  leaver.request("GET /sql", headers).fill_the_buffers();
  ASSERT_TRUE(measures("waiting", 2));
  leaver.leave();
  EXPECT_TRUE(measures("abandoned_total", 1));
  holder.send("x");
  EXPECT_EQ(stayer.reply().status, 200);
}

TEST_F(Departures, ARequestThatHasBegunItsWorkFinishesIt) {
  Wire writer(port_);
  writer.request("GET /write-twice", "Content-Length: 1\r\n");
  ASSERT_TRUE(logs("wrote once"));
  Wire& holder = hold_the_slot();
  writer.send("x").leave();
  ASSERT_TRUE(measures("waiting", 1));
  // By the time that a later waiter is found to have left, the writer would have been too.
  Wire(port_).request("GET /sql");
  ASSERT_TRUE(measures("abandoned_total", 1));
  holder.send("x");
  EXPECT_TRUE(eventually([&] { return notes() == 2; }));
}

}  // namespace
}  // namespace eleventh
