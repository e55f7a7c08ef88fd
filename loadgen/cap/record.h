// What an experiment did, and what each user got and when. It holds no judgement.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "loadgen/cap/plan.h"
#include "loadgen/client/observation.h"
#include "loadgen/load/histogram.h"

namespace eleventh::loadgen::cap {

// How far a user has got. Each delivery after the first is one milestone more.
using Milestone = int;
inline constexpr Milestone kNothing = -1;
inline constexpr Milestone kConnected = 0;
inline constexpr Milestone kHeaders = 1;
inline constexpr Milestone kFirstDelivery = 2;
// Few streams send more than two things, a greeting and a heartbeat, to a user who has no slot.
inline constexpr Milestone kPastGreeting = kFirstDelivery + 2;

// A stream that ends within so few events may have been refused.
inline constexpr std::size_t kEventsOfARefusal = 2;

enum class Role : std::uint8_t {
  kUser,
  kProbe,
  kControl,
  // Users who differ from the rest in one respect, to learn what the cap belongs to.
  kWithoutCookie,
  kOwnConnection,
  kFirstCredential,
  kSecondCredential,
};

// One user's stay. A user who is refused, or whose stream ends, comes back as a new visit.
struct Visit {
  std::size_t index = 0;  // In the record.
  int user = 0;           // From 1, in order of arrival among the same role.
  Role role = Role::kUser;
  Instant started;
  Instant asked;  // When the measured step first began, after any login.
  std::optional<Instant> connected;
  std::optional<Instant> headers;
  std::vector<Instant> deliveries;  // A stream's events, or the ends of whole replies.
  std::optional<Instant> completed;
  std::optional<Instant> gone;
  std::optional<Observation> failure;
  int refusals_in_a_row = 0;  // Of this user, this visit included.
  int status = 0;
  std::uint64_t bytes = 0;
  bool stream = false;  // The reply is events or messages.
  bool ready = false;   // Withheld, and waiting to be released.
  bool left = false;    // The experiment ended the visit.

  // The experiment looks before it sends users away, even if the clock shows one instant for both.
  [[nodiscard]] bool present(Instant at) const {
    return started <= at && (!gone || *gone > at || (left && *gone == at));
  }
  [[nodiscard]] std::optional<Instant> reached(Milestone milestone) const;
  [[nodiscard]] Milestone progress(Instant at) const;
  // When the visit last got further, up to `at`.
  [[nodiscard]] Instant last_progress(Instant at) const;
  // Whether it got an error in place of the rest of a stream, after no more than a greeting.
  [[nodiscard]] bool refused_after_greeting() const;
  // How long the request that failed had been waiting.
  [[nodiscard]] Duration time_to_failure() const;
};

enum class Shape : std::uint8_t {
  kStream,      // It stays open, or lasts.
  kDownload,    // It stays open because users read it slowly.
  kReply,       // It ends, and takes long enough to be timed.
  kQuickReply,  // It ends at once, so users can hold only their idle connections.
  kSilence,     // Nothing comes, as in a long poll.
};

// What one user alone gets.
struct Baseline {
  Shape shape = Shape::kStream;
  Milestone milestone = kFirstDelivery;  // Whoever has reached it is being served.
  Milestone furthest = kFirstDelivery;   // What the lone user reached before others came.
  Duration took{};                       // To reach `milestone`.
  int status = 0;
  std::uint64_t bytes = 0;
  bool stream = false;  // The reply is events or messages.

  [[nodiscard]] bool whole_reply() const { return shape == Shape::kReply || shape == Shape::kQuickReply; }
};

struct CpuUse {
  std::optional<double> server_cores;  // Empty if the server cannot be seen.
  std::string full_program;            // A process of the service that had all the CPU that it could get.
  double full_cores = 0;               // What that process used.
  bool starved =
      false;  // On a full machine, a process of the service spent much of its time waiting for a core.
  double core_waits = 0;      // The mean number of the service's threads and ours that waited for a core.
  double generator_busy = 0;  // From 0 to 1.
  double machine_busy = 0;

  [[nodiscard]] bool generator_full() const { return generator_busy > 0.9; }
  [[nodiscard]] bool is_full() const { return generator_full() || !full_program.empty(); }
};

// A number of users asking for a while, summed up.
struct Round {
  enum class Kind : std::uint8_t {
    kSteady,  // Each asks again and again, or listens to a stream.
    kWave,    // Each asks once, all at the same instant, to be timed.
    kBurst,   // The same, to see whether all complete.
  };

  Kind kind = Kind::kSteady;
  Role role = Role::kUser;
  int users = 0;
  Instant from;
  Instant to;

  int heard = 0;  // Users who got anything at all.
  double deliveries = 0;
  double user_seconds = 0;       // Spent waiting for those deliveries.
  std::vector<double> finishes;  // Of a wave, in seconds from its start, latest first.
  std::vector<int> counts;       // The deliveries of each user who stayed throughout.
  Histogram cycles;              // The time that each delivery took.
  double variation = 0;          // Their variance over their mean squared.
  Duration longest_silence{};    // In which nobody got anything.
  bool in_step = false;          // All got their latest event at about the same instant.
  int heard_last = 0;            // If so, how many got it.
  int failures = 0;
  int turned_away = 0;
  int unfinished = 0;    // Users whose wait at the end was past the limit, or who never finished a wave.
  bool paused = false;   // All stood still for a while, so the round says little about the pace.
  bool stopped = false;  // Requests stopped completing, or part of a burst never did.
  CpuUse cpu;

  [[nodiscard]] double per_second() const;
};

// A stretch of the experiment in which users are counted, not timed.
struct Phase {
  enum class Kind : std::uint8_t {
    kWatch,        // All have come, and stay to show whether they go on being served.
    kBlock,        // Somebody seemed to be kept out.
    kRefusals,     // Users who are refused go on asking.
    kRelease,      // The first user leaves.
    kRecovery,     // All who were served leave.
    kCredentials,  // Users share one credential, and then one comes with another.
    kAftermath,    // One user comes after all have left.
  };

  Kind kind = Kind::kWatch;
  Role role = Role::kUser;  // Who is being waited for.
  int users = 0;            // How many were asking, or how many triggers had been sent.
  Instant from;
  Instant to;
};

struct Record {
  enum class Ending : std::uint8_t { kFinished, kDeadline, kInterrupted, kObstacle };

  Plan plan;
  Instant started;
  Instant ended;
  Ending ending = Ending::kFinished;
  std::string obstacle;
  std::optional<Baseline> baseline;
  Duration probe_took{};  // With no load.
  Duration control_took{};
  int triggers = 0;  // In the modes that look for a leak.
  std::deque<Visit> visits;
  std::deque<Round> rounds;
  std::vector<Phase> phases;

  // The last phase of that kind, or null.
  [[nodiscard]] const Phase* last(Phase::Kind kind) const;
  // The visit that reached `milestone` soonest within the span, or null.
  [[nodiscard]] const Visit* first_served(Role role, Milestone milestone, Instant from, Instant to) const;
};

}  // namespace eleventh::loadgen::cap
