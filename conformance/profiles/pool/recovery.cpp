// After something has gone wrong, the pool has all its slots and every connection is fit for use.

#include <fmt/format.h>

#include <utility>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/shared/pool_site.h"
#include "fixtures/launch/faulty_link.h"

namespace eleventh::conformance::pool {
namespace {

void run_timeout(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  const auto timeout = trial.timing().scaled(100 * count_at(input, "tenths", 5));
  Scene scene(trial,
              app_of({holder_route(), route("borrower", {ask_pid()})}, Site(trial).settings(size, timeout)));
  const auto holding = fill(scene, trial, "u", size);
  Trial::assume(std::cmp_equal(holding.size(), size));
  trial.note(fmt::format("{} users hold a slot each", size));
  for (int nth = 1; nth <= count_at(input, "waiters", 4); ++nth) {
    const auto id = fmt::format("waiter{}", nth);
    const auto sent = Clock::now();
    scene.get(id, nth % 2 == 0 ? "borrower" : "holder");
    const auto over = [&] { return scene.find(id, "end") != nullptr || scene.find(id, "value") != nullptr; };
    while (!over() && since(sent) < timeout) {
      scene.poll(timeout - since(sent));
    }
    const bool ended = scene.await(over);
    const auto waited = since(sent);
    Trial::assume(scene.find(id, "value") == nullptr);
    // The suite's clock starts early and stops late, so only a coarse timer needs the margin.
    trial.require(ended && waited >= timeout * 9 / 10, {{"POOL-6"}},
                  fmt::format("{} gets an exception after {} ms", id, timeout.count()),
                  fmt::format("it {} after {} ms", ended ? "gets one" : "still waits", waited.count()));
  }
  for (const auto& id : holding) {
    scene.open(id, "hold");
    scene.await(id, "end");
  }
  require_full_capacity(scene, trial, size, "POOL-6");
  trial.exercised("POOL-6");
}

// Puts a link that can fail between the subject and the database. Passes the case over if the database is not
// on loopback, or the subject cannot use the link, as from inside a container.
std::unique_ptr<launch::FaultyLink> go_through_link(Site& site, Trial& trial) {
  Trial::assume(site.database.on_loopback());
  auto link = std::make_unique<launch::FaultyLink>(site.database.port());
  site.url = site.database.url_via(link->port());
  Scene scene(trial, app_of({route("try", {ask_pid()})}, site.settings(1, trial.timing().scaled(1000))));
  scene.get("try");
  Trial::assume(scene.await("try", "value") != nullptr);
  return link;
}

void run_slow_connect(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  const auto timeout = trial.timing().scaled(250);
  Site site(trial);
  const auto link = go_through_link(site, trial);
  Scene scene(trial, app_of({holder_route(), route("borrower", {ask_pid()})}, site.settings(size, timeout)));
  link->freeze();
  scene.get("borrower");
  trial.note("a connection takes longer to open than its user will wait");
  Trial::assume(scene.await("borrower", "enter") != nullptr);
  scene.watch(timeout * 3 / 2);
  link->thaw();
  Trial::assume(scene.await("borrower", "end") != nullptr);
  require_full_capacity(scene, trial, size, "POOL-6");
}

void run_leak(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  const Site site(trial);
  site.create_table();
  Objects actions{action("leak_transaction"), site.insert(1), wait_at("open")};
  if (flag_at(input, "cursor")) {
    actions = {action("leak_cursor", {{"text", kLongQuery}}), wait_at("open")};
  }
  if (flag_at(input, "throws")) {
    actions.push_back(throw_error());
  }
  Scene scene(trial, app_of({holder_route(), route("leaker", std::move(actions))}, site.settings(size)));
  auto& client = scene.get("leaker");
  Trial::assume(scene.await("leaker", "waiting") != nullptr);
  Trial::assume(site.rows().empty());
  if (flag_at(input, "disconnects")) {
    client.socket().close(/*reset=*/true);
    trial.note("the client leaves");
  }
  scene.open("leaker", "open");
  Trial::assume(scene.await("leaker", "end") != nullptr);
  const bool over = trial.eventually([&] { return site.connections("state <> 'idle'") == 0; });
  trial.require(over, {{"POOL-7"}, {}, "lost"}, "what was left open ends with the request", "it stays open");
  trial.require(site.rows().empty(), {{"POOL-7"}}, "nothing is committed", "the row is there");
  require_full_capacity(scene, trial, size, "POOL-7");
  trial.exercised("POOL-7");
}

Objects mishap_actions(std::string_view mishap) {
  const auto failing = around("try", step("failing", {sql("none", "SELECT 1 / 0")}));
  if (mishap == "begins by hand") {
    return {sql("none", "BEGIN")};
  }
  if (mishap == "fails in a transaction") {
    return {transaction(step("held", {failing}), /*commit=*/false)};
  }
  if (mishap == "is killed in a transaction") {
    return {transaction(step("held", {ask_pid(), wait_at("mishap"), failing}), /*commit=*/false)};
  }
  if (mishap == "is left by its client") {
    return {wait_at("mishap"), transaction(step("held", {ask_pid()}), /*commit=*/true)};
  }
  return {ask_pid(), wait_at("mishap")};
}

Case generate_mishaps(Random& random) {
  json::array mishaps;
  for (int left = random.between(2, 4); left > 0; --left) {
    mishaps.emplace_back(
        random.pick({"begins by hand", "fails in a transaction", "is killed in a transaction",
                     "is left by its client", "is killed when idle"}));
  }
  return {{"size", random.between(1, 2)}, {"mishaps", mishaps}};
}

void run_mishaps(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  const Site site(trial);
  site.create_table();
  const auto& mishaps = list_at(input, "mishaps");
  Objects routes{holder_route()};
  for (int nth = 1; nth <= std::ssize(mishaps); ++nth) {
    routes.push_back(route(fmt::format("u{}", nth), mishap_actions(mishaps[nth - 1].as_string())));
    routes.push_back(route(fmt::format("next{}", nth), {site.insert(nth)}));
  }
  Scene scene(trial, app_of(std::move(routes), site.settings(size)));
  for (int nth = 1; nth <= std::ssize(mishaps); ++nth) {
    const std::string_view mishap = mishaps[nth - 1].as_string();
    const auto user = fmt::format("u{}", nth);
    trial.note(fmt::format("{} {}", user, mishap));
    auto& client = scene.get(user);
    if (scene.await(user, "waiting") != nullptr && mishap.starts_with("is killed")) {
      site.database.terminate(site.name);
      scene.watch(
          trial.timing().quiet());  // A backend leaves the database's list before it closes its socket.
    } else if (mishap == "is left by its client") {
      client.socket().close(/*reset=*/true);
    }
    scene.open(user, "mishap");
    Trial::assume(scene.await(user, "end") != nullptr);

    const auto next = fmt::format("next{}", nth);
    scene.get(next);
    const auto* left = scene.await(next, "leave");
    trial.require(left != nullptr, {{"POOL-8", "POOL-2", "POOL-5"}, {}, "lost"},
                  "  the next gets a connection", "  it waits");
    trial.require(!left->threw, {{"POOL-8"}}, "  its insert succeeds", "  it fails");
    trial.require(site.rows().ends_with(std::to_string(nth)), {{"POOL-8"}}, "  and is committed",
                  "  it is inside a transaction");
    scene.await(next, "end");
    trial.exercised("POOL-8");
  }
  require_full_capacity(scene, trial, size, "POOL-8");
}

void run_failed_begin(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  Site site(trial);
  const auto link = go_through_link(site, trial);
  Scene scene(trial, app_of({holder_route()}, site.settings(size)));
  link->fail_after("BEGIN", launch::FaultyLink::Fault::cut);
  scene.get("u1", "holder");
  scene.open("u1", "hold");
  Trial::assume(scene.await("u1", "end") != nullptr && scene.find("u1", "waiting") == nullptr);
  trial.note("u1's connection breaks during BEGIN");
  require_full_capacity(scene, trial, size, "POOL-8");
}

}  // namespace

Properties recovery_properties() {
  const auto small_pool = [](Random& random) { return Case{{"size", random.between(1, 2)}}; };
  const auto timeout = [](Random& random) {
    return Case{
        {"size", random.sized(1, 3)}, {"tenths", random.between(2, 3)}, {"waiters", random.between(1, 2)}};
  };
  const auto leak = [](Random& random) {
    return Case{{"size", random.between(1, 2)},
                {"cursor", random.percent(45)},
                {"throws", random.percent(40)},
                {"disconnects", random.percent(40)}};
  };
  return {{"acquire-timeout", {"POOL-6"}, 2, timeout, run_timeout},
          {"slow-connect", {"POOL-6"}, 1, small_pool, run_slow_connect},
          {"left-open", {"POOL-7"}, 24, leak, run_leak},
          {"mishaps", {"POOL-8"}, 12, generate_mishaps, run_mishaps},
          {"failed-begin", {"POOL-8"}, 1, small_pool, run_failed_begin}};
}

}  // namespace eleventh::conformance::pool
