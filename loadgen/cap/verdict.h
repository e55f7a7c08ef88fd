#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "loadgen/cap/record.h"

namespace eleventh::loadgen::cap {

enum class Finding : std::uint8_t { kStall, kRejects, kSlows, kNoLimit, kInconclusive };

// How the service runs out.
enum class Pattern : std::uint8_t {
  kNone,
  kHeld,       // Each user keeps a slot for as long as they stay.
  kQueue,      // Replies or events take turns.
  kLeak,       // Each request loses a slot.
  kBurst,      // So many requests at one instant do not complete.
  kRate,       // Time lets users in, and departures do not.
  kBuffering,  // Not even a lone user gets what the service sends.
};

// What the cap is counted for.
enum class Owner : std::uint8_t { kService, kCredential, kConnection };

// How the test left the service.
enum class Aftermath : std::uint8_t { kUnknown, kServing, kWedged, kCrashed };

// The first who was kept out.
struct Blocked {
  Visit visit;  // It has a failure if it was refused.
  Milestone reached = kNothing;
  Duration waited{};
  bool served_late = false;
};

struct ControlAnswer {
  bool answered = false;
  bool queued = false;  // Its answer came only after waiting among the users, and does not count.
  int status = 0;
  Duration took{};
};

// The proof of cause: holders leave, and somebody who was kept out is served.
struct Release {
  int leaver = 0;
  int leavers = 1;
  int served_user = 0;            // 0 for the probe.
  std::optional<Duration> after;  // Empty if nobody was served.
};

// A cap that comes from timing: throughput times the time that one delivery takes.
struct Estimate {
  double served = 0;
  double error = 0;  // One standard error, as a share of `served`.
  Duration alone{};
  Round plateau;
  // At the largest number asked for, the slowest wait, if all were served within the patience.
  std::optional<Duration> bearable_wait;
};

struct Verdict {
  Finding finding = Finding::kInconclusive;
  std::string reason;  // Why it is inconclusive.
  // Why the users alone do not prove the number or the kind of a limit. It then stands only if a count of the
  // resource confirms it.
  std::string doubt;
  Pattern pattern = Pattern::kNone;
  Owner owner = Owner::kService;
  std::optional<int> cap;
  std::optional<Milestone> milestone;  // What counted as served, if that lies past the baseline's.
  std::optional<Estimate> estimate;    // Empty if the cap was counted.
  std::optional<int> failed_size;      // The smallest burst that did not complete.
  std::optional<int> or_leak_after;    // The requests of a leak that would look the same as this deadlock.
  std::optional<double> per_second;    // What a rate limit lets through.
  int reached = 0;                     // The most users, triggers or burst that were shown to be served.
  int completed = 0;                   // Requests that were served in all.
  bool quiet = false;                  // Users got nothing after their first milestone, as the lone one did.
  std::optional<bool> recovers;
  Aftermath aftermath = Aftermath::kUnknown;
  std::optional<Blocked> blocked;
  std::optional<ControlAnswer> control;
  std::optional<Release> release;
  std::vector<std::string> notes;
};

// Pure: the same record always gives the same verdict.
Verdict judge(const Record& record);

}  // namespace eleventh::loadgen::cap
