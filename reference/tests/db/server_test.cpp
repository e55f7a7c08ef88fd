// Standbys, failovers, TLS, and what else a real server brings.

#include "eleventh/threads/task_group.h"
#include "reference/tests/db/database.h"
#include "reference/tests/db/proxies.h"

namespace eleventh {
namespace {

using support::ThrowawayPostgres;
using Servers = Database;

int backend_of(Pool& pool) { return pool.query("select pg_backend_pid()").one().get<int>(0); }

void reconfigure(Pool& pool, const std::string& name, const std::string& value) {
  pool.query("alter system set " + name + " = '" + value + "'");
  pool.query("select pg_reload_conf()");
  EXPECT_TRUE(eventually([&] { return pool.query("show " + name).one().get<std::string>(0) == value; }));
}

TEST_F(Servers, NoWriteIsAcknowledgedThatTheSynchronousStandbyLacks) {
  const ThrowawayPostgres primary;
  Pool admin({.url = primary.url(), .shutdown = &shutdown_});
  admin.script("create table orders (id serial)");
  ThrowawayPostgres standby(ThrowawayPostgres::StandbyOf{primary});
  reconfigure(admin, "synchronous_standby_names", "*");
  ASSERT_TRUE(eventually(
      [&] { return !admin.query("select from pg_stat_replication where sync_state = 'sync'").empty(); }));

  Pool pool({.url = primary.url(), .size = 2, .shutdown = &shutdown_});
  const auto order = [&] {
    pool.query("with o as (insert into orders default values returning id) select id from o");
  };
  for (int i = 0; i < 200; ++i) order();
  standby.stop();
  constexpr int kUsers = 12;
  std::atomic<int> unknown = 0;
  TaskGroup users;
  for (int user = 0; user < kUsers; ++user) {
    users.spawn([&, user] {
      const auto order_in_a_transaction = [&] {
        Transaction transaction = pool.begin();
        order();
        transaction.commit();
      };
      EXPECT_THROW(user % 2 == 0 ? order() : order_in_a_transaction(), CommitUnknown);
      ++unknown;
    });
  }
  EXPECT_TRUE(eventually([&] {
    admin.query("select pg_cancel_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'");
    this_thread::sleep_for(20ms);
    return unknown == kUsers;
  }));
  EXPECT_EQ(admin.query("select last_value from orders_id_seq").one().get<int>(0), 200 + kUsers);

  Pool impatient({.url = primary.url(), .statement_timeout = 500ms, .shutdown = &shutdown_});
  EXPECT_THROW(impatient.query("insert into orders default values"), DatabaseUnavailable);
}

TEST_F(Servers, ThePoolFollowsAFailover) {
  const ThrowawayPostgres first;
  Pool admin({.url = first.url(), .shutdown = &shutdown_});
  admin.script("create table notes (id int); alter role postgres password '" + postgres().password() + "'");
  Pool pool({.url = "user=postgres password=" + postgres().password() +
                    " host=127.0.0.1,127.0.0.1 target_session_attrs=read-write port=" +
                    std::to_string(first.port()) + "," + std::to_string(postgres().port()),
             .size = 2,
             .shutdown = &shutdown_});
  {
    Cursor second_connection = pool.cursor("select");
    pool.query("insert into notes values (0)");
  }
  admin.query("alter system set default_transaction_read_only = on");
  admin.query("select pg_reload_conf()");
  int refused = 0;
  EXPECT_TRUE(eventually([&] {
    try {
      pool.query("insert into notes values (1)");
    } catch (const DatabaseError&) {
      ++refused;
    }
    return notes() == 1;
  }));
  EXPECT_LE(refused, 1);
  Cursor other_connection = pool.cursor("select");
  pool.query("insert into notes values (2)");
}

TEST_F(Servers, AResultThatHasArrivedOverTlsIsRead) {
  const Stunnel tunnel(postgres());
  for (int size = 5000; size < 8000; size += 50) {
    Pool pool({.url = postgres().url_via(tunnel.port()) + "?sslmode=require",
               .statement_timeout = kPatience,
               .shutdown = &shutdown_});
    ASSERT_EQ(pool.query("select repeat('x', $1) from generate_series(1, 5)", size).size(), 5);
  }
}

TEST_F(Servers, AConnectionEndsWithItsLifetime) {
  PoolOptions brief = options(1);
  brief.max_lifetime = 50ms;
  Pool pool(brief);
  const int first = backend_of(pool);
  EXPECT_TRUE(eventually([&] { return backend_of(pool) != first; }));
}

TEST_F(Servers, OnlyAHugeValueCostsTheConnectionWithItsBuffers) {
  Pool pool(options(1));
  const int first = backend_of(pool);
  pool.query("select repeat('x', 1000000)");
  EXPECT_EQ(backend_of(pool), first);
  pool.query("select repeat('x', 50000000)");
  EXPECT_TRUE(eventually([&] { return backends() == 0; }));
}

TEST_F(Servers, WarningsAreLogged) {
  observer_.query("do $$ begin raise notice 'chatter'; raise warning 'disk nearly full'; end $$");
  EXPECT_THAT(log_.text(), testing::AllOf(HasSubstr("disk nearly full"), Not(HasSubstr("chatter"))));
}

TEST_F(Servers, InitSqlThatFailsIsNamed) {
  PoolOptions wrong = options(1);
  wrong.connection_init_sql = "set role nobody_at_all";
  EXPECT_THAT([&] { Pool(wrong).query("select"); },
              ThrowsMessage<DatabaseError>(HasSubstr("db.connection_init_sql")));
}

}  // namespace
}  // namespace eleventh
