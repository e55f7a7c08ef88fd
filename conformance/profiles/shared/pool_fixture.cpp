#include "conformance/profiles/shared/pool_fixture.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace eleventh::conformance::pool {

PoolFixture::PoolFixture(Trial& trial)
    : database(trial.environment().database()), name(database.unique_name()), url(database.url()) {
  database.terminate(database.schema());
}

json::object PoolFixture::settings(int size, Duration timeout) const {
  json::object made;
  made["pool"] = json::object{
      {"url", url}, {"application_name", name}, {"size", size}, {"acquire_timeout_ms", timeout.count()}};
  return made;
}

void PoolFixture::create_table() const {
  database.query(
      fmt::format("CREATE UNLOGGED TABLE {} (n integer, twice integer UNIQUE DEFERRABLE INITIALLY DEFERRED, "
                  "id uuid DEFAULT gen_random_uuid())",
                  table()));
}

json::object PoolFixture::insert(int number) const {
  return sql("inserted", fmt::format("INSERT INTO {} VALUES ({}) RETURNING n", table(), number));
}

json::object PoolFixture::fail_the_commit() const {
  return sql("none",
             fmt::format("INSERT INTO {} SELECT 0, pg_backend_pid() FROM generate_series(1, 2)", table()));
}

int PoolFixture::count(int number) const {
  return static_cast<int>(
      database.query(fmt::format("SELECT n FROM {} WHERE n = {}", table(), number)).size());
}

std::string PoolFixture::rows() const {
  return fmt::format("{}",
                     fmt::join(database.query(fmt::format("SELECT n FROM {} ORDER BY n", table())), " "));
}

json::object sql(std::string_view name, std::string_view text) {
  return action("sql", {{"name", name}, {"text", text}});
}

json::object ask_pid() { return sql("pid", "SELECT pg_backend_pid()"); }

json::object transaction(json::object body, bool commit) {
  return around("transaction", std::move(body), {{"commit", commit}});
}

json::object holder_route() {
  return route("holder", {transaction(step("held", {ask_pid(), wait_at("hold")}), /*commit=*/true)});
}

std::vector<std::string> fill(Deployment& deployment, Trial& trial, std::string_view prefix, int count) {
  std::vector<std::string> holding;
  auto last_success = Clock::now();
  for (int tries = 1; std::cmp_less(holding.size(), count); ++tries) {
    const auto id = fmt::format("{}{}", prefix, tries);
    deployment.get(id, "holder");
    if (deployment.await(id, "waiting") != nullptr) {
      holding.push_back(id);
      last_success = Clock::now();
    } else if (since(last_success) >= trial.patience()) {
      trial.timed_out();
      break;
    } else {
      deployment.forget(id);
      deployment.watch(trial.timing().quiet());
    }
  }
  return holding;
}

void require_full_capacity(Deployment& deployment, Trial& trial, int size, std::string_view rule) {
  const auto holding = fill(deployment, trial, "new", size).size();
  trial.require(std::cmp_equal(holding, size), {{rule, "POOL-4", "POOL-5"}, {}, "lost"},
                fmt::format("new users can hold all {} slots", size),
                fmt::format("they can hold {}", holding));
}

}  // namespace eleventh::conformance::pool
