#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "loadgen/base/progress.h"
#include "loadgen/client/trace.h"
#include "loadgen/request/request.h"

namespace eleventh::loadgen {

enum class Mode : std::uint8_t { kHold, kSlowRead, kAbort, kRepeat, kBurst };
enum class Verdict : std::uint8_t { kStall, kRejects, kNoLimit, kInconclusive };

// Whether users come and stay. The other modes can wedge a faulty service.
inline bool is_holding(Mode mode) { return mode == Mode::kHold || mode == Mode::kSlowRead; }

struct StallOptions {
  Request request;
  Mode mode = Mode::kHold;
  std::string probe;     // A short request that needs the same resource: a URL, a path or empty.
  std::string control;   // One that does not need it.
  std::string database;  // A libpq connection string, or empty.
  int max = 1024;
  int crowd = 0;           // Extra waiters to send before the control route is tried.
  Duration patience = 2s;  // How much later than the baseline a user may be served.
  Duration recovery = 5s;
  Duration timeout = 10s;  // How long the trial request may take.
};

// What one user alone gets.
struct Baseline {
  Milestone milestone = Milestone::kNone;
  Duration took{};  // To reach the milestone.
  int status = 0;
  std::optional<Duration> lifetime;  // To complete, if it did.
};

// The first who was not served.
struct Blocked {
  bool probe = false;
  Trace trace;  // It has a failure if it was refused.
  Duration waited{};
};

struct ControlAnswer {
  std::string url;
  bool answered = false;
  bool queued = false;  // Its answer came only when a user's request had ended, and does not count.
  int status = 0;
  Duration took{};
};

// The proof of cause: holders leave, and whoever was blocked is served.
struct Release {
  int leaver = 0;
  int leavers = 1;
  int served_user = 0;            // 0 for the probe.
  int refused_before = 0;         // Users with lower numbers who had been refused.
  std::optional<Duration> after;  // Empty if nobody was served.
};

// Connections in pg_stat_activity that look alike.
struct SessionGroup {
  std::string application;
  std::string state;
  std::string query;  // With its string literals masked.
  int before = 0;
  int loaded = 0;
  std::optional<int> after;
};

// All counts are of the database that the user named.
struct DatabaseEvidence {
  std::vector<SessionGroup> groups;  // Those that grew, most growth first.
  int before = 0;
  int loaded = 0;
  int hidden = 0;              // Connections whose state and query this role may not see.
  std::string grew_elsewhere;  // If none grew here, the server's database in which most did.
  std::string error;
};

struct StallResult {
  Mode mode = Mode::kHold;
  std::string url;  // Masked, as is all text here.
  Verdict verdict = Verdict::kInconclusive;
  std::string reason;  // Why it is inconclusive.
  std::optional<int> cap;
  std::optional<bool> recovers;
  int reached = 0;  // The most users at once, triggering requests, or burst that was served.
  std::optional<Baseline> baseline;
  std::optional<Blocked> blocked;
  std::optional<ControlAnswer> control;
  std::optional<Release> release;
  std::optional<DatabaseEvidence> database;
  std::vector<Trace> users;
  std::vector<std::string> notes;
  Instant started;
  Duration elapsed{};
  bool only_connections = false;  // The response ends at once, so users held nothing else.
  bool interrupted = false;
};

// Runs the experiment on the calling thread. Whatever prevents a judgement, Ctrl-C included, gives
// an inconclusive result with the evidence so far. Throws UsageError.
StallResult find_cap(const StallOptions& options, Progress& progress);

}  // namespace eleventh::loadgen
