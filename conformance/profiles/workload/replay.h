#pragma once

// The model of one request: an interpreter of its actions that follows the trace. Of each action it says what
// the rules allow, and compares that with what the adapter has recorded. It is pure, and starts afresh each
// time.

#include <map>
#include <string>

#include "conformance/engine/deployment.h"
#include "conformance/profiles/workload/request_state.h"

namespace eleventh::conformance::workload {

struct StageStep {
  Stage stage;
  const json::object* step;
};
// Every hook, route, executor and close task of an app, by its id.
using StageSteps = std::map<std::string, StageStep, std::less<>>;

StageSteps stage_steps_of(const json::object& app);

class Replay {
 public:
  static RequestState of(const Stimuli& stimuli, const Deployment& trace, const StageSteps& steps,
                         const Settings& settings);

 private:
  // What the trace says of an action.
  enum class Fact : std::uint8_t { kUnknown, kReturned, kThrew };
  // What the rules allow it.
  struct Allowed {
    enum Kind : std::uint8_t { kUnfinished, kReturn, kThrow, kEither } kind;
    Blame blame = {};
  };

  // One thread: the request's own, or that of a task.
  struct Strand {
    Moment now;
    Stage stage = Stage::kOnRequest;
    std::string thread = {};
    // The rules of the actions that should have returned, with nothing in the trace yet to show it.
    RuleIds unconfirmed = {};
    bool is_task = false;
    // A sibling has failed, so it may be interrupted.
    bool interruptible = false;
    bool has_lock = false;
    std::optional<std::string> local = "";
    std::string scoped = {};
    // A task may or may not see the scoped value of the thread that started it.
    std::string inherited = {};
  };

  // The action that is being replayed.
  struct Call {
    const json::object& action;
    Fact fact;
    // Of the step that it is in, if that has ended.
    const Event* leave;
    Strand& strand;
  };

  struct Transaction {
    std::size_t hold;
    std::size_t writes;
    bool failed = false;
    bool doomed = false;
    bool poisoned = false;
    // Something has happened after which the rules let any statement throw.
    bool shaken = false;
    // And after which they do not say what a commit does.
    bool unsettled = false;
  };

  Replay(const Stimuli& stimuli, const Deployment& trace, const Settings& settings);

  // replay.cpp
  void play_stages(const StageSteps& steps);
  Fact play_step(const json::object& step, Strand& strand);
  std::size_t actions_known_done(const json::array& actions) const;
  void check_surroundings(const Event& event, const Strand& strand);
  void compare(const Call& call, const Allowed& allowed);
  Allowed perform(const Call& call);
  Allowed wait(const Call& call);
  Allowed send(const Call& call);
  Allowed play_inner(const Call& call, const Blame& blame);
  Allowed wait_for_slot(const Call& call, Resource resource, Duration timeout, const Blame& blame);
  Allowed expect_value(const Call& call, const std::vector<std::string>& legal, const Blame& blame);
  Allowed unfinished(const Blame& blame, const std::string& what);
  Allowed stuck_at(const Call& call, Blame blame, const std::string& what);
  Allowed held_up(const Strand& strand, const std::string& what);
  void accuse(const Blame& blame, const std::string& message);
  const Event* find(std::string_view kind, std::string_view name) const;
  const Event* inner_event(const Call& call, std::string_view kind) const;
  bool is_interruptible(const Strand& strand) const;

  // replay_threads.cpp
  std::optional<Allowed> perform_thread_action(const Call& call);
  Allowed play_holding(const Call& call, Resource resource, Duration timeout, const Blame& blame);
  Allowed submit(const Call& call);
  Allowed group(const Call& call);
  Strand task_of(const Strand& parent) const;

  // replay_database.cpp
  std::optional<Allowed> perform_database_action(const Call& call);
  Allowed statement(const Call& call);
  Allowed plain_statement(const Call& call, std::string_view kind, const Event* value);
  Allowed statement_in_transaction(const Call& call, std::string_view kind, const Event* value);
  Allowed transaction(const Call& call);
  Allowed end_transaction(const Call& call, bool commit);
  Allowed cursor(const Call& call);
  Allowed leak(const Call& call);
  Allowed wait_for_connection(const Call& call);
  Allowed on_own_connection(const Call& call, const Blame& blame);
  void begin(Position from);
  void note_backend(const Call& call, Hold& hold, const Event& value);
  void close_context();
  bool is_shaken() const;

  // replay_stream.cpp
  std::optional<Allowed> perform_stream_action(const Call& call);
  Allowed stream(const Call& call);
  Allowed emit(const Call& call);

  const Stimuli& stimuli_;
  const Deployment& trace_;
  const Settings& settings_;
  std::map<std::pair<std::string_view, std::string_view>, const Event*> events_;
  RequestState state_;
  const Event* first_ = nullptr;
  bool remembered_ = false;
  bool overlapped_ = false;  // Stages ran side by side, so what each finds remembered is not known.
  bool in_stream_ = false;
  bool used_database_ = false;
  bool left_state_ = false;
  std::optional<Transaction> transaction_;
};

}  // namespace eleventh::conformance::workload
