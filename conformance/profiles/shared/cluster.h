#pragma once

// The processes of one case of `queue` or `scheduler`, and the database that they share. Messages and batches
// are steps with no request. The tables outlast a case, so its types and batches have names of their own.

#include <algorithm>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/engine/commands.h"
#include "conformance/profiles/shared/pool_fixture.h"

namespace eleventh::conformance {

// Long enough that nothing goes stale in a case.
inline constexpr Duration kNeverStale{600'000};

class Node : public Deployment {
 public:
  Node(Trial& trial, Subject& process, const json::object& app)
      : Deployment(trial, process, app), subject(process) {}

  // Runs a route to its end, and returns what it reported. Ends the case without blame if it fails.
  std::string ask(std::string_view route);
  int runs(std::string_view step) const { return count("enter", step); }
  // Of the steps whose id begins like this: how many run now, and the most that ever ran at once.
  int running(std::string_view prefix) const;
  int peak(std::string_view prefix) const;

  Subject& subject;

 private:
  int asked_ = 0;
};

class Cluster {
 public:
  // A subject may spend a connection on each worker.
  static constexpr int kRoomyPool = 24;
  static constexpr int kMostProcesses = 3;
  // With the suite's own.
  static constexpr int kMostConnections = kMostProcesses * kRoomyPool + 1;

  // `time_zone` is that of the database sessions.
  explicit Cluster(Trial& trial, std::string_view time_zone = "UTC");
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  // What the subject is to call a type or a batch.
  std::string name_of(std::string_view id) const;

  // Installs an app, with a pool: in the run's own subject, in a new process, or in one that was launched.
  Node& install(json::object app, int pool_size = kRoomyPool);
  Node& launch(json::object app);
  Node& add(Subject& subject, json::object app, int pool_size = kRoomyPool);

  // Those that are neither killed nor suspended.
  const std::vector<Node*>& awake() const { return awake_; }
  // Over all processes.
  int count(std::string_view kind, std::string_view step) const;
  int runs(std::string_view step) const { return count("enter", step); }
  // Reads all traces until `holds`, for `expected` plus the trial's patience. Unlike Deployment::await, it
  // gives up although other jobs keep adding to them.
  bool await(const std::function<bool()>& holds, Duration expected = {});
  // The same for at most `span`, and false is no silence.
  bool watch(Duration span, const std::function<bool()>& enough = [] { return false; });

  // Sends SIGKILL. The node is no longer read, and nor is one that is suspended.
  void kill(Node& node);
  void suspend(Node& node);
  void resume(Node& node);
  void end_connections();
  // For this long, every statement on the subject's tables fails.
  void break_database(Duration span);

 private:
  Trial& trial_;
  pool::PoolFixture fixture_;
  std::deque<Node> nodes_;
  std::vector<Node*> awake_;
  bool uses_own_subject_ = false;
};

// For a stateful model: "join", and in a case with "crashes" also "kill".
std::vector<CommandKind> process_command_kinds();

}  // namespace eleventh::conformance
