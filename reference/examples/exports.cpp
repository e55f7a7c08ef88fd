// A service that exports orders in the background.
//
//   exports --db.url postgresql:///shop --app.admin_token secret --mq.thread_count.export 4
//   curl -H 'Authorization: Bearer secret' --json '{"year": 2026}' localhost:9000/exports
//   curl -H 'Authorization: Bearer secret' localhost:9000/exports/1/progress

#include <eleventh/eleventh.h>
#include <eleventh/http/json.h>

using namespace eleventh;
using namespace std::chrono_literals;

namespace {

constexpr const char* kSchema = R"(
  create table if not exists users (id serial primary key, token_hash bytea unique not null);
  create table if not exists orders (id serial primary key, placed date not null, cents int8 not null);
  create table if not exists exports (
    id serial primary key, owner int not null references users, year int not null,
    months_done int not null default 0, csv text not null default '', created timestamptz not null default now()))";

struct User {
  int id;
};
struct Year {
  int64_t value;
};

// The lookup borrows a connection only for a moment, so a stream that follows holds none.
void require_login(Exchange& x, Pool& pool) {
  const std::string_view header = x.request().header("Authorization").value_or("");
  const Bytes token{std::string(header.starts_with("Bearer ") ? header.substr(7) : "")};
  if (const auto user = pool.query("select id from users where token_hash = sha256($1)", token).first()) {
    x.set(User{user->get<int>(0)});
  } else {
    x.response().header("WWW-Authenticate", "Bearer");
    x.send(401, "log in first\n");
  }
}

class Validate : public Executor {
  void execute(Exchange& x) override {
    const boost::json::value body = read_json(x);
    const boost::json::value* year = body.is_object() ? body.get_object().if_contains("year") : nullptr;
    if (year == nullptr || !year->is_int64() || year->get_int64() < 1970 || year->get_int64() > 9999)
      return cancel();
    x.set(Year{year->get_int64()});
  }
  void on_cancel(Exchange& x) override { x.send(422, "year must be from 1970 to 9999\n"); }
};

// The export and its message are committed together, or not at all.
class Start : public Executor {
 public:
  Start(Pool& pool, Queue& queue) : pool_(pool), queue_(queue) {}

 private:
  void execute(Exchange& x) override {
    Transaction transaction = pool_.begin();
    const Row created = pool_
                            .query("insert into exports (owner, year) values ($1, $2) returning id",
                                   x.get<User>()->id, x.get<Year>()->value)
                            .one();
    queue_.enqueue("export", created.get<std::string>(0));
    transaction.commit();
    x.response().status(202);
    send_json(x, {{"id", created.get<int>(0)}});
  }

  Pool& pool_;
  Queue& queue_;
};

// A message may run twice, so each month is added only if it is the next.
void run_export(Pool& pool, const Message& message) {
  for (int month = 1; month <= 12; ++month) {
    pool.query(R"(update exports set months_done = $2, csv = csv || $2::int || ',' || (
                    select coalesce(sum(cents), 0) from orders
                    where date_trunc('month', placed) = make_date(exports.year, $2, 1)) || E'\n'
                  where id = $1 and months_done = $2 - 1)",
               message.payload, month);
  }
}

Row own_export(Exchange& x, Pool& pool) {
  const auto found = pool.query("select months_done, csv from exports where id = $1 and owner = $2",
                                x.request().variable<int>("id"), x.get<User>()->id)
                         .first();
  if (!found) throw StatusError(404, "no such export");
  return *found;
}

// No transaction is open here: one would keep its connection for as long as the stream lasts.
void stream_progress(Exchange& x, Pool& pool) {
  Row state = own_export(x, pool);
  x.events([&](EventStream& stream) {
    while (state.get<int>("months_done") < 12) {
      stream.send({.data = state.get<std::string_view>("months_done"), .type = "months"});
      this_thread::sleep_for(250ms);
      state = own_export(x, pool);
    }
    stream.send({.data = state.get<std::string_view>("csv"), .type = "done"});
  });
}

}  // namespace

void eleventh_app(App& app, Generation& parts, const Settings& settings) {
  Pool& pool = parts.make<Pool>(settings.db);
  pool.script(kSchema);
  if (const auto token = settings.app.find("admin_token");
      token != settings.app.end() && !token->second.empty()) {
    pool.query("insert into users (token_hash) values (sha256($1)) on conflict do nothing",
               Bytes{token->second});
  }

  Queue& queue = parts.make<Queue>(pool, settings.mq);
  queue.handle("export", [&pool](const Message& message) { run_export(pool, message); });
  queue.start();

  Scheduler& scheduler = parts.make<Scheduler>(pool, settings.scheduler);
  const auto interval = settings.app.find("sweep_interval");
  scheduler.add("sweep exports",
                interval == settings.app.end() ? Schedule::cron("30 2 * * *")
                                               : Schedule::every(parse_duration(interval->second)),
                [&pool] { pool.query("delete from exports where created < now() - interval '30 days'"); });
  scheduler.start();

  mount_metrics(app);
  app.error([](Exchange& x, const std::exception& error) {
    if (!x.sent() && x.response().status() < 500) x.response().body(std::string(error.what()) + "\n");
  });
  app.block("/exports", [&](Block& exports) {
    exports.before([&pool](Exchange& x) { require_login(x, pool); });
    exports.post("/").then<Validate>().then<Start>(std::ref(pool), std::ref(queue));
    exports.get("/{id}/progress", [&pool](Exchange& x) { stream_progress(x, pool); });
  });
}

int main(int argc, char** argv) { return run_service(argc, argv, eleventh_app); }
