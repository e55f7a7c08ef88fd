#include "conformance/profiles/shared/pool_site.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace eleventh::conformance::pool {

Site::Site(Trial& trial)
    : database(trial.lab().database()), name(database.unique_name()), url(database.url()) {
  database.terminate(database.schema());
}

json::object Site::settings(int size, Duration timeout) const {
  json::object made;
  made["pool"] = json::object{
      {"url", url}, {"application_name", name}, {"size", size}, {"acquire_timeout_ms", timeout.count()}};
  return made;
}

void Site::create_table() const {
  database.query(fmt::format("DROP TABLE IF EXISTS {}.t", database.schema()));
  database.query(fmt::format("CREATE UNLOGGED TABLE {}.t (n integer)", database.schema()));
}

json::object Site::insert(int number) const {
  return sql("inserted", fmt::format("INSERT INTO {}.t VALUES ({}) RETURNING n", database.schema(), number));
}

std::string Site::rows() const {
  return fmt::format(
      "{}", fmt::join(database.query(fmt::format("SELECT n FROM {}.t ORDER BY n", database.schema())), " "));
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

std::vector<std::string> fill(Scene& scene, Trial& trial, std::string_view prefix, int count) {
  std::vector<std::string> holding;
  auto last_success = Clock::now();
  for (int tries = 1; std::cmp_less(holding.size(), count); ++tries) {
    const auto id = fmt::format("{}{}", prefix, tries);
    scene.get(id, "holder");
    if (scene.await(id, "waiting") != nullptr) {
      holding.push_back(id);
      last_success = Clock::now();
    } else if (since(last_success) >= trial.patience()) {
      trial.timed_out();
      break;
    } else {
      scene.forget(id);
      scene.watch(trial.timing().quiet());
    }
  }
  return holding;
}

void require_full_capacity(Scene& scene, Trial& trial, int size, std::string_view rule) {
  const auto holding = fill(scene, trial, "new", size).size();
  trial.require(std::cmp_equal(holding, size), {{rule, "POOL-4", "POOL-5"}, {}, "lost"},
                fmt::format("new users can hold all {} slots", size),
                fmt::format("they can hold {}", holding));
}

}  // namespace eleventh::conformance::pool
