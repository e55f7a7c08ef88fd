#pragma once

#include "eleventh/db/pool.h"
#include "eleventh/lifecycle/metrics.h"
#include "eleventh/threads/event.h"
#include "reference/tests/support.h"
#include "support/postgres.h"

namespace eleventh {

// An empty table `notes` in a PostgreSQL that the tests share, and a second pool from which to watch it.
class Database : public testing::Test {
 protected:
  static support::ThrowawayPostgres& postgres() {
    static support::ThrowawayPostgres instance;
    return instance;
  }

  Database() {
    observer_.script(
        "drop schema if exists public cascade; create schema public; create table notes (id int primary "
        "key)");
  }

  PoolOptions options(size_t size) {
    return {.url = postgres().url(), .size = size, .application_name = "subject", .shutdown = &shutdown_};
  }
  int observe(const std::string& sql) { return observer_.query(sql).one().get<int>(0); }
  int notes() { return observe("select count(*) from notes"); }
  int backends(const std::string& condition = "true") {
    return observe("select count(*) from pg_stat_activity where application_name = 'subject' and " +
                   condition);
  }
  // For a pool of one.
  static Transaction begin_after_waiting(Pool& pool) {
    Event held;
    const VirtualThread holder([&] {
      const Transaction transaction = pool.begin();
      held.set();
      EXPECT_TRUE(eventually([&] { return pool.stats().waiting == 1; }));
    });
    held.wait();
    return pool.begin();
  }
  // Of the pool made from options().
  static double metric(const std::string& name) {
    const std::string series = name + R"({pool="subject"} )";
    const std::string text = metrics_text();
    return std::stod(text.substr(text.find(series) + series.size()));
  }
  void terminate_backends() {
    observer_.query(
        "select pg_terminate_backend(pid, 60000) from pg_stat_activity where application_name = 'subject'");
  }

  const Runtime runtime_{{.carriers = 2}};
  const CapturedLog log_;
  Shutdown shutdown_;
  Pool observer_{{.url = postgres().url(), .size = 1, .shutdown = &shutdown_}};
};

}  // namespace eleventh
