#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "conformance/profiles/workload/program.h"

namespace eleventh::conformance::workload {

// A place in the trace, as an event's index.
using Position = std::size_t;
inline constexpr Position kNever = std::numeric_limits<Position>::max();
// Stands for the client's reading of a response that is too large for the sockets' buffers.
inline constexpr std::string_view kReadGate = "read";

// Whatever follows it comes after the event at `position`, and after `time`.
struct Moment {
  Position position = 0;
  Clock::time_point time;
};

// What the suite has done to a request.
struct Stimuli {
  std::string id;
  std::string last_event_id;
  std::map<std::string, Moment, std::less<>> opened;
  std::optional<Moment> departed;
  // The backends that were ended under it.
  std::map<std::string, Moment> killed;
  // Its thread has served an earlier request, and may have a thread-local from that.
  bool reused_thread = false;
  // The server has been told to stop, and so may end streams.
  bool told_to_stop = false;
  std::optional<Clock::time_point> stop_announced;
};

// A slot that a request has had.
struct Hold {
  Resource resource;
  // It surely had the slot all this while.
  Position from;
  Position to = kNever;
  // It may have it still.
  bool open = true;
  std::string backend = {};
};

struct Wait {
  Resource resource;
  // It ends by itself, in a timeout.
  bool brief;
};

// A plain statement, which had a slot at some time between the two positions.
struct Borrow {
  Position from;
  Position to;
  std::string backend;
};

// A transaction that has written, or a plain statement that has.
struct Writes {
  enum class Fate : std::uint8_t { kOpen, kCommitted, kRolledBack, kUnknown };

  std::string transaction;
  std::vector<std::string> rows;
  Fate fate = Fate::kOpen;
  Blame blame = {{}, "TX-1"};
};

struct StreamState {
  // As events_in() gives them.
  std::vector<std::string> due;
  // Any number of these follow.
  std::optional<std::string> tick;
  std::size_t max_events = kNever;
  std::optional<Duration> lifetime;
  Clock::time_point began;
  std::string last_id;
  bool threw = false;
};

// One run of a hook, route, executor or close task.
struct StageRun {
  Stage stage;
  const Event* enter;
  const Event* leave;
  bool sent = false;
};

// Where a request stands and what it has done, by its trace.
struct RequestState {
  bool is_over() const { return ended && !due && waits.empty() && gates.empty(); }

  // What has to happen next with no help from anyone, as the violation that it is if it does not.
  std::optional<Violation> due;
  std::vector<Wait> waits;
  // The closed gates at which it and its tasks stand.
  std::vector<std::string> gates;
  // Its own thread is at one of them.
  bool parked = false;
  // And nothing but the suite can move it on.
  bool stands_still = false;
  // It streams until its client leaves.
  bool ticking = false;
  bool ended = false;

  std::vector<Violation> violations;
  std::vector<StageRun> stages;
  std::vector<std::string> close_tasks;
  std::vector<Hold> holds;
  std::vector<Borrow> borrows;
  std::vector<Writes> writes;
  // Writes that threw, and may have been carried out.
  int unknown_rows = 0;
  std::optional<StreamState> stream;
  const json::object* send = nullptr;
  bool sent_again = false;
  // The rules whose special circumstances it has met.
  std::set<std::string_view> met;
};

}  // namespace eleventh::conformance::workload
