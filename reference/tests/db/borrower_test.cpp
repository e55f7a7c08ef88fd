// Nothing passes from one borrower to the next.

#include <semaphore>

#include "eleventh/threads/offload.h"
#include "eleventh/threads/task_group.h"
#include "eleventh/threads/thread_dump.h"
#include "reference/tests/db/database.h"
#include "reference/tests/db/proxies.h"

namespace eleventh {
namespace {

constexpr const char* kState = R"(select concat_ws(' ', current_user, current_setting('work_mem'),
  nullif(current_setting('app.tenant', true), ''), to_regclass('pg_temp.scratch'),
  (select string_agg(name, '') from pg_cursors where name <> ''), (select pg_listening_channels()),
  (select string_agg(name, '') from pg_prepared_statements where from_sql),
  (select 'lock' from pg_locks where locktype = 'advisory' and pid = pg_backend_pid())))";
constexpr const char* kCleanState = "postgres 5MB";

// Directly, and through a PgBouncer that has one connection to the server.
class Borrowers : public Database, public testing::WithParamInterface<bool> {
 protected:
  Borrowers() {
    observer_.script(R"(
      do $$ begin create role tenant superuser; exception when duplicate_object then null; end $$;
      create or replace function leave_state() returns void language plpgsql as $$ begin
        perform set_config('app.tenant', 'a', false), pg_advisory_lock(7);
        create temp table scratch (id int);
        listen news;
        execute 'declare kept cursor with hold for select 1';
        set work_mem = '9MB';
        set role tenant;
      end $$)");
  }

  PoolOptions chosen(size_t size) {
    PoolOptions result = options(size);
    if (pooler_) result.url = postgres().url_via(pooler_->port());
    result.connection_init_sql = "set work_mem = '5MB'; -- A comment; and no more.";
    return result;
  }
  std::string state() { return pool_.query(kState).one().get<std::string>(0); }

  const std::unique_ptr<PgBouncer> pooler_ =
      GetParam() ? std::make_unique<PgBouncer>(postgres(), 1) : nullptr;
  Pool pool_{chosen(1)};
};
INSTANTIATE_TEST_SUITE_P(Pooler, Borrowers, testing::Bool());

TEST_P(Borrowers, StateIsGoneHoweverItWasMade) {
  const std::vector<std::function<void()>> ways{
      [&] { pool_.query("select leave_state()"); },
      [&] { pool_.script("select leave_state(); prepare mine as select 1"); },
      [&] { pool_.script("begin; select leave_state(); commit"); },
      [&] { pool_.script("do $$ begin perform leave_state(); execute 'PREPARE mine as select 1'; end $$"); },
      [&] { EXPECT_THROW(pool_.query("select leave_state(), 1 / (random() * 0)::int"), DatabaseError); },
      [&] { EXPECT_THROW(pool_.script("select leave_state(); select 1 / 0"), DatabaseError); },
      [&] { pool_.cursor("select leave_state()").next(); },
  };
  for (size_t i = 0; i < ways.size(); ++i) {
    ways[i]();
    EXPECT_EQ(state(), kCleanState) << i;
  }
}

TEST_P(Borrowers, WhatATriggerLeavesIsGoneAfterACommitOrItsFailure) {
  observer_.script(R"(
    create function on_insert() returns trigger language plpgsql as $$ begin
      perform leave_state(); execute 'close kept'; drop table scratch; return null; end $$;
    create trigger leaves_state after insert on notes execute function on_insert();
    alter table notes add parent int references notes deferrable initially deferred)");
  PoolOptions without_init_sql = chosen(1);
  without_init_sql.connection_init_sql.clear();
  Pool pool(without_init_sql);
  // Often enough for the statement to be prepared.
  for (int id = 0; id < 24; ++id) {
    const bool commit_fails = id % 3 == 2;
    Transaction transaction = id % 2 == 0 ? pool.begin() : begin_after_waiting(pool);
    pool.query("insert into notes values ($1, $2)", id, commit_fails ? -1 : id);
    if (commit_fails) {
      EXPECT_THAT([&] { transaction.commit(); }, ThrowsMessage<DatabaseError>(HasSubstr("foreign key")));
    } else {
      transaction.commit();
    }
    EXPECT_EQ(pool.query(kState).one().get<std::string>(0), "postgres 4MB") << id;
  }
  EXPECT_EQ(notes(), 16);
}

TEST_P(Borrowers, ATransactionThatHadToWaitIsOneFromItsFirstStatement) {
  begin_after_waiting(pool_).commit();
  begin_after_waiting(pool_).rollback();
  for (const bool as_script : {true, false}) {
    const Transaction transaction = begin_after_waiting(pool_);
    as_script ? pool_.script("insert into notes values (1)")
              : void(pool_.query("insert into notes values (1)"));
    EXPECT_EQ(state(), kCleanState);
  }
  EXPECT_EQ(notes(), 0);
}

TEST_P(Borrowers, InsideATransactionItLastsToTheEnd) {
  for (const bool commit : {true, false}) {
    Transaction transaction = pool_.begin();
    EXPECT_EQ(state(), kCleanState);
    pool_.query("select leave_state()");
    pool_.query("set session authorization tenant");
    EXPECT_EQ(state(), "tenant 9MB a scratch kept lock");
    commit ? transaction.commit() : transaction.rollback();
    EXPECT_EQ(state(), kCleanState);
  }
}

TEST_P(Borrowers, UnderContentionNobodySeesAnothersState) {
  Pool pool(chosen(4));
  TaskGroup users;
  for (int user = 0; user < 8; ++user) {
    users.spawn([&] {
      for (int i = 0; i < 50; ++i) {
        pool.query("select set_config($1, $2, false) from notes right join (values (1)) one on true",
                   "app.tenant", "a");
        EXPECT_EQ(pool.query("select coalesce(current_setting($1, true), $2)", "app.tenant", "")
                      .one()
                      .get<std::string>(0),
                  "");
      }
    });
  }
}

TEST_P(Borrowers, WhatOnlyMakesStateIsRefusedOutsideATransaction) {
  for (const char* sql :
       {"SET ROLE tenant", "/* a /* nested */ note */ set local app.tenant = 'a';",
        "select set_config('app.tenant', 'a', false)",
        "select * from pg_catalog.set_config('app.x', 'a', true)", "select pg_try_advisory_lock(7) as mine",
        "select pg_advisory_xact_lock(7)", "lock notes",
        "select id from notes where pg_try_advisory_lock(id)", "create temp table scratch (id int)",
        "create table pg_temp.scratch (id int)", "select 1 into temporary scratch"}) {
    const auto names_the_way = ThrowsMessage<std::logic_error>(HasSubstr("Pool::begin()"));
    EXPECT_THAT([&] { pool_.query(sql); }, names_the_way) << sql;
    EXPECT_THAT([&] { pool_.script(std::string("set work_mem = '9MB'; ") + sql); }, names_the_way) << sql;
    const Transaction transaction = pool_.begin();
    EXPECT_NO_THROW(pool_.query(sql)) << sql;
  }
}

TEST_P(Borrowers, WhatOnlyLooksLikeItIsNot) {
  for (const char* sql :
       {"update notes set id = 1", "select 'set role; select pg_advisory_lock(1)', $a$; set $a$, E'\\'; set'",
        "select id from notes where pg_try_advisory_xact_lock(id)", "select 1 as temp, 2 as \"set\"",
        "select set_config('app.tenant', 'a', true), current_setting('app.tenant')", "vacuum notes", ""}) {
    EXPECT_NO_THROW(pool_.query(sql)) << sql;
    EXPECT_NO_THROW(pool_.script(sql)) << sql;
  }
  pool_.script(
      "set lock_timeout = '1min'; create table temp (temp int); insert into temp values (1); drop table "
      "temp");
}

using Handovers = Database;

TEST_F(Handovers, SqlCannotEndATransactionBehindItsOwnersBack) {
  Pool pool(options(1));
  for (const char* sql :
       {"rollback", "COMMIT", "commit and chain", "begin; insert into notes values (3); end"}) {
    Transaction transaction = pool.begin();
    pool.script("create function one() returns int begin atomic select 1; end; savepoint a; rollback to a");
    pool.query("insert into notes values (1)");
    EXPECT_THROW(pool.script(sql), std::logic_error) << sql;
    EXPECT_THROW(pool.query(sql), std::logic_error) << sql;
    pool.query("insert into notes values (2)");
    EXPECT_THROW(transaction.commit(), DatabaseError);
    EXPECT_EQ(notes(), 0) << sql;
  }
}

TEST_F(Handovers, NoSlotGoesToAWaiterWhoseCarrierIsStuck) {
  Pool pool(options(1));
  Cursor hold = pool.cursor("select");
  std::binary_semaphore carrier_may_go(0);
  std::vector<VirtualThread> waiters(4);
  for (VirtualThread& waiter : waiters) waiter = VirtualThread([&] { pool.query("select"); });
  ASSERT_TRUE(eventually([&] { return pool.stats().waiting == waiters.size(); }));
  const VirtualThread stuck([&] { carrier_may_go.acquire(); });
  EXPECT_TRUE(eventually([] { return snapshot_threads().stuck_carriers == 1; }));
  hold.close();
  EXPECT_EQ(pool.query("select").size(), 1);
  carrier_may_go.release();
}

TEST_F(Handovers, OffloadedWorkJoinsTheTransaction) {
  Pool pool(options(1));
  on_virtual_thread([&] {
    Transaction transaction = pool.begin();
    pool.query("set local app.tenant = 'a'");
    offload([&] {
      EXPECT_EQ(pool.query("show app.tenant").one().get<std::string>(0), "a");
      Transaction nested = pool.begin();
      pool.query("insert into notes values (1)");
      nested.commit();
    });
    EXPECT_EQ(pool.query("select from notes").size(), 1);
  });
  EXPECT_EQ(notes(), 0);
}

TEST_F(Handovers, ATaskThatIsSpawnedInsideOneIsRefused) {
  Pool pool(options(2));
  const auto insert = [&] { pool.query("insert into notes values (1)"); };
  Event ended;
  TaskGroup group;
  Transaction transaction = pool.begin();
  const std::array refused{&group.spawn(insert), &group.spawn([&] { pool.begin().commit(); }),
                           &group.spawn([&] { offload(insert); }), &group.spawn([&] {
                             ended.wait();
                             insert();
                           })};
  transaction.rollback();
  ended.set();
  group.join();
  for (Outcome<void>* outcome : refused)
    EXPECT_THAT([&] { outcome->get(); }, ThrowsMessage<std::logic_error>(HasSubstr("escape")));
  EXPECT_EQ(notes(), 0);
  group.spawn(insert);
  group.join();
  EXPECT_EQ(notes(), 1);
}

}  // namespace
}  // namespace eleventh
