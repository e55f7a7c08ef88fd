// After something has gone wrong, the pool has all its slots and every connection is fit for use.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/shared/pool_fixture.h"
#include "support/faulty_link.h"

namespace eleventh::conformance::pool {
namespace {

void run_timeout(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  const auto timeout = trial.timing().scaled(100 * count_at(input, "tenths", 5));
  Deployment deployment(trial, app_of({holder_route(), route("borrower", {ask_pid()})},
                                      PoolFixture(trial).settings(size, timeout)));
  const auto holding = fill(deployment, trial, "u", size);
  Trial::assume(std::cmp_equal(holding.size(), size));
  trial.note(fmt::format("{} users hold a slot each", size));
  for (int nth = 1; nth <= count_at(input, "waiters", 4); ++nth) {
    const auto id = fmt::format("waiter{}", nth);
    const auto sent = Clock::now();
    deployment.get(id, nth % 2 == 0 ? "borrower" : "holder");
    const auto over = [&] {
      return deployment.find(id, "end") != nullptr || deployment.find(id, "value") != nullptr;
    };
    while (!over() && since(sent) < timeout) {
      deployment.poll(timeout - since(sent));
    }
    const bool ended = deployment.await(over);
    const auto waited = since(sent);
    Trial::assume(deployment.find(id, "value") == nullptr);
    // The suite's clock starts early and stops late, so only a coarse timer needs the margin.
    trial.require(ended && waited >= timeout * 9 / 10, {{"POOL-6"}},
                  fmt::format("{} gets an exception after {} ms", id, timeout.count()),
                  fmt::format("it {} after {} ms", ended ? "gets one" : "still waits", waited.count()));
  }
  for (const auto& id : holding) {
    deployment.open(id, "hold");
    deployment.await(id, "end");
  }
  require_full_capacity(deployment, trial, size, "POOL-6");
  trial.exercised("POOL-6");
}

// Puts a link that can fail between the subject and the database. Passes the case over if the database is not
// on loopback, or the subject cannot use the link, as from inside a container.
std::unique_ptr<support::FaultyLink> go_through_link(PoolFixture& fixture, Trial& trial) {
  Trial::assume(fixture.database.on_loopback());
  auto link = std::make_unique<support::FaultyLink>(fixture.database.port());
  fixture.url = fixture.database.url_via(link->port());
  Deployment deployment(
      trial, app_of({route("try", {ask_pid()})}, fixture.settings(1, trial.timing().scaled(1000))));
  deployment.get("try");
  Trial::assume(deployment.await("try", "value") != nullptr);
  return link;
}

void run_slow_connect(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  const auto timeout = trial.timing().scaled(250);
  PoolFixture fixture(trial);
  const auto link = go_through_link(fixture, trial);
  Deployment deployment(
      trial, app_of({holder_route(), route("borrower", {ask_pid()})}, fixture.settings(size, timeout)));
  link->freeze();
  deployment.get("borrower");
  trial.note("a connection takes longer to open than its user will wait");
  Trial::assume(deployment.await("borrower", "enter") != nullptr);
  deployment.watch(timeout * 3 / 2);
  link->thaw();
  Trial::assume(deployment.await("borrower", "end") != nullptr);
  require_full_capacity(deployment, trial, size, "POOL-6");
}

void run_leak(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  const PoolFixture fixture(trial);
  fixture.create_table();
  Objects actions{action("leak_transaction"), fixture.insert(1), wait_at("open")};
  if (flag_at(input, "cursor")) {
    if (!flag_at(input, "in_transaction")) actions = {wait_at("open")};
    actions.insert(actions.end() - 1, action("leak_cursor", {{"text", kLongQuery}}));
  }
  if (flag_at(input, "throws")) {
    actions.push_back(throw_error());
  }
  Deployment deployment(
      trial, app_of({holder_route(), route("leaker", std::move(actions))}, fixture.settings(size)));
  auto& client = deployment.get("leaker");
  Trial::assume(deployment.await("leaker", "waiting") != nullptr);
  Trial::assume(fixture.rows().empty());
  if (flag_at(input, "disconnects")) {
    client.socket().close(/*reset=*/true);
    trial.note("the client leaves");
  }
  deployment.open("leaker", "open");
  Trial::assume(deployment.await("leaker", "end") != nullptr);
  const bool over = trial.eventually([&] { return fixture.connections("state <> 'idle'") == 0; });
  trial.require(over, {{"POOL-7"}, {}, "lost"}, "what was left open ends with the request", "it stays open");
  trial.require(fixture.rows().empty(), {{"POOL-7"}}, "nothing is committed", "the row is there");
  require_full_capacity(deployment, trial, size, "POOL-7");
  trial.exercised("POOL-7");
}

// What is done beside an open cursor may share its connection, borrow another or be refused. Whichever it is,
// the cursor keeps its slot, and what was not yet committed when the cursor was left open never is.
void run_beside_cursor(const Case& input, Trial& trial) {
  constexpr int kSize = 2;
  const PoolFixture fixture(trial);
  fixture.create_table();
  const bool leaks = flag_at(input, "leaks");
  Objects beside;
  for (const auto& each : list_at(input, "beside")) {
    const auto id = fmt::format("beside{}", beside.size() + 1);
    auto work =
        each == "fails" ? sql("none", "SELECT 1 / 0") : fixture.insert(static_cast<int>(beside.size()));
    if (each == "commits" || each == "rolls back")
      work = transaction(step("inner", {work}), each == "commits");
    beside.push_back(around("try", step(id, {work})));
  }
  beside.push_back(wait_at("open"));
  if (flag_at(input, "throws")) beside.push_back(throw_error());
  if (leaks) {
    beside.insert(beside.begin(), action("leak_cursor", {{"text", kLongQuery}}));
  } else {
    beside = {around("cursor", step("rows", beside), {{"name", "pid"}, {"text", kLongQuery}})};
  }
  Deployment deployment(trial, app_of({holder_route(), route("reader", beside)}, fixture.settings(kSize)));
  deployment.get("reader");
  Trial::assume(deployment.await("reader", "waiting") != nullptr);
  const auto committed = fixture.rows();
  const bool failed = std::ranges::any_of(deployment.events(), &Event::threw);
  for (const auto* id : {"u1", "u2"}) deployment.get(id, "holder");
  trial.require(deployment.await([&] { return deployment.count("waiting", "hold") > 0; }),
                {{"POOL-2", "POOL-3", "POOL-4"}, {}, "lost"}, "beside the cursor, the second slot is free",
                "it is not");
  deployment.watch(trial.timing().quiet() / 2);
  trial.require(failed || deployment.count("waiting", "hold") == 1, {{"POOL-3", "POOL-1"}},
                "and the first is not", "it is");
  deployment.open("reader", "open");
  for (const auto* id : {"u1", "u2"}) deployment.open(id, "hold");
  trial.require(deployment.await([&] { return deployment.count("end") == 3; }),
                {{"POOL-5", "POOL-7", "POOL-3"}, {}, "lost"}, "all three end", "they do not");
  require_full_capacity(deployment, trial, kSize, leaks ? "POOL-7" : "POOL-3");
  trial.require(!leaks || fixture.rows() == committed, {{"POOL-7"}}, "the end of the request commits nothing",
                "it does");
}

Case generate_beside_cursor(bool leaks) {
  json::array beside;
  for (int left = draw::between(1, 3); left > 0; --left)
    beside.emplace_back(
        draw::pick({"writes", "writes", "writes", "commits", "commits", "rolls back", "fails"}));
  return {{"leaks", leaks}, {"beside", beside}, {"throws", draw::percent(30)}};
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

Case generate_mishaps() {
  json::array mishaps;
  for (int left = draw::between(2, 4); left > 0; --left) {
    mishaps.emplace_back(draw::pick({"begins by hand", "fails in a transaction", "is killed in a transaction",
                                     "is left by its client", "is killed when idle"}));
  }
  return {{"size", draw::between(1, 2)}, {"mishaps", mishaps}};
}

void run_mishaps(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  const PoolFixture fixture(trial);
  fixture.create_table();
  const auto& mishaps = list_at(input, "mishaps");
  Objects routes{holder_route()};
  for (int nth = 1; nth <= std::ssize(mishaps); ++nth) {
    routes.push_back(route(fmt::format("u{}", nth), mishap_actions(mishaps[nth - 1].as_string())));
    routes.push_back(route(fmt::format("next{}", nth), {fixture.insert(nth)}));
  }
  Deployment deployment(trial, app_of(std::move(routes), fixture.settings(size)));
  for (int nth = 1; nth <= std::ssize(mishaps); ++nth) {
    const std::string_view mishap = mishaps[nth - 1].as_string();
    const auto user = fmt::format("u{}", nth);
    trial.note(fmt::format("{} {}", user, mishap));
    auto& client = deployment.get(user);
    if (deployment.await(user, "waiting") != nullptr && mishap.starts_with("is killed")) {
      fixture.database.terminate(fixture.name);
      deployment.watch(
          trial.timing().quiet());  // A backend leaves the database's list before it closes its socket.
    } else if (mishap == "is left by its client") {
      client.socket().close(/*reset=*/true);
    }
    deployment.open(user, "mishap");
    Trial::assume(deployment.await(user, "end") != nullptr);

    const auto next = fmt::format("next{}", nth);
    deployment.get(next);
    const auto* left = deployment.await(next, "leave");
    trial.require(left != nullptr, {{"POOL-8", "POOL-2", "POOL-5"}, {}, "lost"},
                  "  the next gets a connection", "  it waits");
    trial.require(!left->threw, {{"POOL-8"}}, "  its insert succeeds", "  it fails");
    trial.require(fixture.rows().ends_with(std::to_string(nth)), {{"POOL-8"}}, "  and is committed",
                  "  it is inside a transaction");
    deployment.await(next, "end");
    trial.exercised("POOL-8");
  }
  require_full_capacity(deployment, trial, size, "POOL-8");
}

void run_failed_begin(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  PoolFixture fixture(trial);
  const auto link = go_through_link(fixture, trial);
  Deployment deployment(trial, app_of({holder_route()}, fixture.settings(size)));
  link->fail_after("BEGIN", support::FaultyLink::Fault::cut);
  deployment.get("u1", "holder");
  deployment.open("u1", "hold");
  Trial::assume(deployment.await("u1", "end") != nullptr && deployment.find("u1", "waiting") == nullptr);
  trial.note("u1's connection breaks during BEGIN");
  require_full_capacity(deployment, trial, size, "POOL-8");
}

// The network fails once, at a point in the life of a connection, while more users come than there are slots.
void run_broken_link(const Case& input, Trial& trial) {
  const int size = count_at(input, "size");
  const int users = size + count_at(input, "waiters", 4);
  const auto point = text_at(input, "at");
  PoolFixture fixture(trial);
  const auto link = go_through_link(fixture, trial);
  const auto work =
      flag_at(input, "transaction") ? transaction(step("work", {ask_pid()}), point != "ROLLBACK") : ask_pid();
  Deployment deployment(trial, app_of({holder_route(), route("user", {work})}, fixture.settings(size)));
  if (point == "connect") fixture.database.terminate(fixture.name);
  // A connection's first message has its application_name.
  link->fail_after(point == "connect" ? fixture.name : std::string(point), support::FaultyLink::Fault::cut);
  trial.note(fmt::format("{} users come, and the network fails at the first {}", users, point));
  for (int nth = 1; nth <= users; ++nth) deployment.get(fmt::format("u{}", nth), "user");
  trial.require(deployment.await([&] { return deployment.count("end") == users; }),
                {{"POOL-8", "POOL-5", "POOL-2"}, {}, "lost"}, "each is served or gets an exception",
                "one waits");
  require_full_capacity(deployment, trial, size, "POOL-8");
}

Case generate_broken_link() {
  const std::string_view point =
      draw::pick({"connect", "connect", "pg_backend_pid", "BEGIN", "COMMIT", "ROLLBACK"});
  const bool is_of_a_transaction = point != "connect" && point != "pg_backend_pid";
  return {{"size", draw::between(1, 2)},
          {"waiters", draw::between(1, 4)},
          {"at", point},
          {"transaction", is_of_a_transaction || draw::percent(50)}};
}

}  // namespace

Properties recovery_properties() {
  const auto small_pool = []() { return Case{{"size", draw::between(1, 2)}}; };
  const auto timeout = []() {
    return Case{
        {"size", draw::sized(1, 3)}, {"tenths", draw::between(2, 3)}, {"waiters", draw::between(1, 2)}};
  };
  const auto leak = []() {
    return Case{{"size", draw::between(1, 2)},
                {"cursor", draw::percent(45)},
                {"in_transaction", draw::percent(50)},
                {"throws", draw::percent(40)},
                {"disconnects", draw::percent(40)}};
  };
  return {{"acquire-timeout", {"POOL-6"}, 2, timeout, run_timeout},
          if_possible({"slow-connect", {"POOL-6"}, 1, small_pool, run_slow_connect}),
          {"left-open", {"POOL-7"}, 24, leak, run_leak},
          if_possible({"beside-a-cursor",
                       {"POOL-3"},
                       10,
                       [] { return generate_beside_cursor(/*leaks=*/false); },
                       run_beside_cursor}),
          if_possible({"beside-a-leaked-cursor",
                       {"POOL-7"},
                       10,
                       [] { return generate_beside_cursor(/*leaks=*/true); },
                       run_beside_cursor}),
          {"mishaps", {"POOL-8"}, 12, generate_mishaps, run_mishaps},
          if_possible({"failed-begin", {"POOL-8"}, 1, small_pool, run_failed_begin}),
          if_possible({"broken-link", {"POOL-8"}, 16, generate_broken_link, run_broken_link})};
}

}  // namespace eleventh::conformance::pool
