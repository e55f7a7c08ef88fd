// An issue tracker for many teams: login, row-level security, attachments, live updates and a queued webhook.
//
//   tracker --db.url postgresql:///tracker --app.folder /var/lib/tracker --app.webhook
//   https://chat.example/hook curl -c jar -d team=acme -d name=ada -d password=correct-horse
//   localhost:9000/signup curl -b jar -N localhost:9000/issues/live & curl -b jar --json '{"title": "The
//   eleventh user hangs", "labels": ["pool"]}' localhost:9000/issues curl -b jar -F file=@dump.txt
//   localhost:9000/issues/1/attachments

#include <eleventh/eleventh.h>
#include <eleventh/http/json.h>

using namespace eleventh;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

namespace {

// A request takes the role tracker_member, which sees only the rows of the team in the setting app.team.
constexpr const char* kSchema = R"(
  select pg_advisory_xact_lock(hashtext('tracker schema'));
  do $$ begin if to_regclass('issues') is null then
    create extension if not exists pgcrypto;
    create table teams (id uuid primary key default gen_random_uuid(), name text not null);
    create table users (name text primary key, team uuid not null references teams, password_hash text not null);
    create table sessions (
      token_hash bytea primary key, name text not null references users, expires timestamptz not null);
    create table issues (
      id bigint generated always as identity primary key,
      team uuid not null default current_setting('app.team')::uuid references teams,
      title text not null, labels text[] not null, due date, open boolean not null default true,
      author text not null, created timestamptz not null default now());
    create index on issues (team, id);
    create table attachments (id uuid primary key, issue bigint not null references issues, filename text not null);

    if to_regrole('tracker_member') is null then create role tracker_member; end if;
    grant tracker_member to current_user;
    grant select, insert, update on issues, attachments to tracker_member;
    alter table issues enable row level security;
    alter table attachments enable row level security;
    create policy own_team on issues using (team = current_setting('app.team')::uuid);
    create policy own_team on attachments using (exists (select from issues where issues.id = issue));
  end if; end $$)";

constexpr auto kSessionLife = 14 * 24h;

struct User {
  std::string name;
  Uuid team;
};

class Tracker {
 public:
  Tracker(Pool& pool, Queue& queue, fs::path folder)
      : pool_(pool), queue_(queue), folder_(std::move(folder)) {}

  void sign_up(Exchange& x) {
    const Fields form = read_form(x);
    const auto name = form.get<std::string>("name");
    Transaction transaction = pool_.begin();
    const Result added = pool_.query(
        R"(with team as (insert into teams (name) values ($1) returning id)
           insert into users select $2, id, crypt($3, gen_salt('bf', 10)) from team on conflict do nothing)",
        form.get<std::string>("team"), name, form.get<std::string>("password"));
    if (added.affected() == 0) throw InputError(409, "that name is taken");
    transaction.commit();
    start_session(x, name);
  }

  void log_in(Exchange& x) {
    const Fields form = read_form(x);
    const auto name = form.get<std::string>("name");
    const Result match =
        pool_.query("select from users where name = $1 and password_hash = crypt($2, password_hash)", name,
                    form.get<std::string>("password"));
    if (match.empty()) throw InputError(401, "wrong name or password");
    start_session(x, name);
  }

  void require_login(Exchange& x) {
    const Bytes token{std::string(x.request().cookie("session").value_or(""))};
    const auto user = pool_
                          .query(R"(select name, team from sessions join users using (name)
                                     where token_hash = sha256($1) and expires > now())",
                                 token)
                          .first();
    if (!user) throw InputError(401, "log in first");
    x.set(User{user->get<std::string>("name"), user->get<Uuid>("team")});
  }

  void list(Exchange& x) { send_json(x, open_issues(x)); }

  void create(Exchange& x) {
    const JsonFields input(read_json(x));
    Transaction transaction = as_member(x);
    const Result issue = pool_.query(
        "insert into issues (title, labels, due, author) values ($1, $2, $3, $4) returning *",
        input.get<std::string>("title"),
        input.get<std::optional<std::vector<std::string>>>("labels").value_or(std::vector<std::string>()),
        input.get<std::optional<Date>>("due"), x.get<User>()->name);
    x.response().status(201);
    publish(x, transaction, issue.one());
  }

  void update(Exchange& x) {
    const JsonFields input(read_json(x));
    Transaction transaction = as_member(x);
    const auto issue =
        pool_
            .query(
                "update issues set title = coalesce($2, title), open = coalesce($3, open) where id = $1 "
                "returning *",
                x.request().variable<int64_t>("id"), input.get<std::optional<std::string>>("title"),
                input.get<std::optional<bool>>("open"))
            .first();
    if (!issue) throw InputError(404, "no such issue");
    publish(x, transaction, *issue);
  }

  // However many watch, they hold no slot of the pool between two changes.
  void watch(Exchange& x) {
    Subscription changes = pool_.listen(channel_of(x));
    x.events([&](EventStream& stream) {
      stream.send({.data = open_issues(x).text, .type = "issues"});
      while (true) {
        const Notification change = changes.next();
        if (change.gap) {
          stream.send({.data = open_issues(x).text, .type = "issues"});
        } else {
          stream.send({.data = change.payload, .type = "changed"});
        }
      }
    });
  }

  // No transaction is open while the file arrives, so a slow client holds no slot.
  void attach(Exchange& x) {
    const auto issue = x.request().variable<int64_t>("id");
    if (as_member(x).query("select from issues where id = $1", issue).empty())
      throw InputError(404, "no such issue");
    Multipart parts(x);
    std::optional<Upload> file = parts.next();
    if (!file || !file->filename()) throw InputError("the first part must be a file");
    const Uuid id = Uuid::random();
    file->save(folder_ / to_string(id));

    Transaction transaction = as_member(x);
    const Row attachment =
        pool_.query("insert into attachments values ($1, $2, $3) returning *", id, issue, file->filename())
            .one();
    transaction.commit();
    x.response().status(201);
    send_json(x, attachment.json());
  }

  void download(Exchange& x) {
    const auto id = x.request().variable<Uuid>("file");
    const auto found = as_member(x).query("select filename from attachments where id = $1", id).first();
    if (!found) throw InputError(404, "no such attachment");
    x.send_file(folder_ / to_string(id), {.download_as = found->get<std::string>(0)});
  }

 private:
  static std::string channel_of(const Exchange& x) { return "issues " + to_string(x.get<User>()->team); }

  void start_session(Exchange& x, const std::string& name) {
    const std::string token = to_string(Uuid::random());
    pool_.query("insert into sessions values (sha256($1), $2, $3)", Bytes{token}, name,
                std::chrono::system_clock::now() + kSessionLife);
    x.response().cookie("session", token, {.max_age = kSessionLife});
    x.send(204);
  }

  // The role and the team end with the transaction.
  Transaction as_member(const Exchange& x) {
    Transaction transaction = pool_.begin();
    pool_.query("select set_config('role', 'tracker_member', true), set_config('app.team', $1, true)",
                x.get<User>()->team);
    return transaction;
  }

  JsonText open_issues(const Exchange& x) {
    return as_member(x).query("select * from issues where open order by id desc limit 100").json();
  }

  // The change, its notification and its webhook are committed together, or not at all.
  void publish(Exchange& x, Transaction& transaction, const Row& issue) {
    pool_.query("reset role");  // A member may not touch the queue's table.
    pool_.notify(channel_of(x), issue.get<std::string>("id"));
    queue_.enqueue("webhook", issue.json().text);
    transaction.commit();
    send_json(x, issue.json());
  }

  Pool& pool_;
  Queue& queue_;
  const fs::path folder_;
};

}  // namespace

void eleventh_app(App& app, Generation& parts, const Settings& settings) {
  Pool& pool = parts.make<Pool>(settings.db);
  pool.script(kSchema);
  fs::create_directories(settings.required("folder"));

  // A failure is tried again later, so the receiver may get a change twice.
  HttpClient& client = parts.make<HttpClient>();
  Queue& queue = parts.make<Queue>(pool, settings.mq);
  queue.handle("webhook", [&client, url = settings.required("webhook")](const Message& message) {
    const int status =
        client.send({"POST", url, {{"Content-Type", "application/json"}}, message.payload}).status;
    if (status / 100 != 2) throw std::runtime_error("the webhook answered " + std::to_string(status));
  });
  queue.start();

  Scheduler& scheduler = parts.make<Scheduler>(pool, settings.scheduler);
  scheduler.add("drop old sessions", Schedule::cron("30 2 * * *"),
                [&pool] { pool.query("delete from sessions where expires < now()"); });
  scheduler.start();

  Tracker& tracker = parts.make<Tracker>(pool, queue, settings.required("folder"));
  const auto to = [&tracker](auto method) { return std::bind_front(method, &tracker); };
  app.post("/signup", to(&Tracker::sign_up));
  app.post("/login", to(&Tracker::log_in));
  Block& members = app.block("/").before(to(&Tracker::require_login));
  members.get("/issues", to(&Tracker::list));
  members.post("/issues", to(&Tracker::create)).max_body(64 << 10);
  members.patch("/issues/{id}", to(&Tracker::update)).max_body(64 << 10);
  members.get("/issues/live", to(&Tracker::watch));
  members.post("/issues/{id}/attachments", to(&Tracker::attach)).max_body(100 << 20);
  members.get("/attachments/{file}", to(&Tracker::download));
}

int main(int argc, char** argv) { return run_service(argc, argv, eleventh_app); }
