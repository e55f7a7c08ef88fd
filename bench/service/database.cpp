#include <atomic>
#include <memory>
#include <string>

#include "bench/service/service.h"
#include "eleventh/http/json.h"

namespace eleventh::bench {

void define_database(App& app, Pool& pool) {
  pool.script(R"(
    create table if not exists stock (id integer primary key, count bigint not null) with (fillfactor = 50);
    insert into stock select id, 0 from generate_series(0, 99999) id on conflict do nothing;
    create table if not exists books (id integer primary key, title text, cents integer, in_print boolean,
                                      isbn uuid, added timestamptz);
    insert into books select id, 'The "' || id || '" Steps', 999, true, gen_random_uuid(), now()
      from generate_series(0, 9999) id on conflict do nothing;
    analyze)");
  // Each request has rows of its own, so that none waits for a lock.
  app.get("/transaction", [&pool, next = std::make_shared<std::atomic<size_t>>()](Exchange& x) {
    const size_t statements = number(x, "statements");
    const size_t first = next->fetch_add(statements);
    Transaction transaction = pool.begin();
    for (size_t id = first; id < first + statements; ++id) {
      transaction.query("update stock set count = count + 1 where id = $1", id % 100'000);
    }
    transaction.commit();
    x.send("committed");
  });
  app.get("/cursor", [&pool](Exchange& x) {
    int64_t sum = 0;
    const char* sql = "select id, 'item ' || id from (select generate_series(1, $1::integer) id) ids";
    for (const Row& row : pool.cursor(sql, number(x, "rows"))) {
      sum += row.get<int64_t>(0) + static_cast<int64_t>(row.get<std::string>(1).size());
    }
    x.send(std::to_string(sum));
  });
  app.get("/queries", [&pool](Exchange& x) {
    int64_t cents = 0;
    for (size_t id = number(x, "count"); id > 0; --id)
      cents += pool.query("select cents from books where id = $1", id).one().get<int>(0);
    x.send(std::to_string(cents));
  });
  app.get("/rows", [&pool](Exchange& x) {
    send_json(x, pool.query("select * from books where id < $1 order by id", number(x, "count")).json());
  });
  app.post("/bytea", [&pool](Exchange& x) {
    const Result echo = pool.query("select $1::bytea", Bytes{x.request().body()});
    x.send(std::to_string(echo.one().get<Bytes>(0).data.size()));
  });
}

void define_notifications(App& app, Pool& pool) {
  app.post("/notify", [&pool](Exchange& x) {
    pool.notify("news", x.request().body());
    x.send("published");
  });
  app.get("/listen", [&pool](Exchange& x) {
    Subscription news = pool.listen("news");
    x.events([&](EventStream& stream) {
      stream.send("hello");
      while (true) stream.send(news.next().payload);
    });
  });
}

}  // namespace eleventh::bench
