#include "conformance/profiles/shared/cluster.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <thread>
#include <utility>

#include "conformance/base/errors.h"

namespace eleventh::conformance {
namespace {

int change_in(const Event& event, std::string_view prefix) {
  if (!event.request.empty() || !event.name.starts_with(prefix)) {
    return 0;
  }
  return static_cast<int>(event.kind == "enter") - static_cast<int>(event.kind == "leave");
}

}  // namespace

std::string Node::ask(std::string_view route) {
  const auto id = fmt::format("ask{}", ++asked_);
  get(id, route);
  const int status = read(id).status;
  forget(id);
  poll(Duration::zero());
  const auto* left = find(id, "leave", route);
  Trial::assume(status != 0 && left != nullptr && !left->threw);
  const auto* answer = find(id, "value");
  return answer != nullptr ? answer->value : "";
}

int Node::running(std::string_view prefix) const {
  int now = 0;
  for (const auto& event : events()) {
    now += change_in(event, prefix);
  }
  return now;
}

int Node::peak(std::string_view prefix) const {
  int now = 0;
  int most = 0;
  for (const auto& event : events()) {
    most = std::max(most, now += change_in(event, prefix));
  }
  return most;
}

Cluster::Cluster(Trial& trial, std::string_view time_zone) : trial_(trial), fixture_(trial) {
  fixture_.url += fmt::format("{}options=-c%20search_path%3D{}%20-c%20TimeZone%3D{}",
                              fixture_.url.contains('?') ? '&' : '?', fixture_.database.schema(), time_zone);
}

// The run's own subject would otherwise go on polling and ticking through other cases.
Cluster::~Cluster() {
  try {
    if (uses_own_subject_ && std::uncaught_exceptions() == 0) {
      trial_.environment().subject().call("app", app_of({}));
    }
  } catch (const NoJudgement&) {
    // The next case finds that the subject has gone.
  }
}

std::string Cluster::name_of(std::string_view id) const {
  return fmt::format("{}_{}", id, fixture_.name.substr(fixture_.name.rfind('_') + 1));
}

Node& Cluster::add(Subject& subject, json::object app, int pool_size) {
  app["pool"] = fixture_.settings(pool_size).at("pool");
  return *awake_.emplace_back(&nodes_.emplace_back(trial_, subject, std::move(app)));
}

Node& Cluster::install(json::object app, int pool_size) {
  uses_own_subject_ = true;
  return add(trial_.environment().subject(), std::move(app), pool_size);
}

Node& Cluster::launch(json::object app) { return add(trial_.environment().launch(), std::move(app)); }

int Cluster::count(std::string_view kind, std::string_view step) const {
  int total = 0;
  for (const auto& node : nodes_) {
    total += node.count(kind, step);
  }
  return total;
}

bool Cluster::watch(Duration span, const std::function<bool()>& enough) {
  const auto deadline = Clock::now() + span;
  for (bool last = false; !enough();) {
    if (last) {
      return false;
    }
    last = Clock::now() >= deadline;
    for (auto* node : awake_) {
      node->poll(Duration(3));
    }
  }
  return true;
}

bool Cluster::await(const std::function<bool()>& holds, Duration expected) {
  const bool held = watch(expected + trial_.patience(), holds);
  if (!held) {
    trial_.timed_out();
  }
  return held;
}

void Cluster::kill(Node& node) {
  std::erase(awake_, &node);
  node.subject.signal(SIGKILL);
  // The signal may have reached only a launcher, such as a container's client.
  Trial::assume(trial_.eventually([&] {
    try {
      node.subject.call("hello");
      return false;
    } catch (const NoJudgement&) {
      return true;
    }
  }));
}

void Cluster::suspend(Node& node) {
  std::erase(awake_, &node);
  node.subject.signal(SIGSTOP);
}

void Cluster::resume(Node& node) {
  node.subject.signal(SIGCONT);
  awake_.push_back(&node);
}

void Cluster::end_connections() {
  fixture_.database.query(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE strpos(application_name, $1) > 0",
      {fixture_.name});
}

// A pool hides a lost connection from its borrowers, so the tables are moved away too.
void Cluster::break_database(Duration span) {
  auto& database = fixture_.database;
  database.query(fmt::format("ALTER SCHEMA {0} RENAME TO {0}_away", database.schema()));
  end_connections();
  std::this_thread::sleep_for(span);
  database.query(fmt::format("ALTER SCHEMA {0}_away RENAME TO {0}", database.schema()));
}

std::vector<CommandKind> process_command_kinds() {
  return {
      {"join", 6, [](const ModelState& state) { return state.processes < Cluster::kMostProcesses; },
       plain("join"), [](ModelState& state, const json::object&) { ++state.processes; }},
      {"kill", 3,
       [](const ModelState& state) { return state.processes > 1 && flag_at(*state.settings, "crashes"); },
       [](const ModelState& state) { return json::object{{"kill", draw::between(1, state.processes - 1)}}; },
       [](ModelState& state, const json::object&) { --state.processes; }}};
}

}  // namespace eleventh::conformance
