#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "loadgen/stall/crowd.h"
#include "loadgen/stall/database.h"
#include "loadgen/stall/narrator.h"
#include "loadgen/stall/stall.h"

namespace eleventh::loadgen {

// What every mode works with: the users, the probe, the control route and the database, on one
// event loop. Modes are written as blocking code; each call that waits keeps all connections
// going, and throws NoJudgement on Ctrl-C.
class Experiment {
 public:
  // Tries the probe and the control route, before any user can be in their way.
  Experiment(const StallOptions& options, Progress& progress, StallResult& result);

  [[nodiscard]] const StallOptions& options() const { return *options_; }
  StallResult& result() { return *result_; }
  Narrator& narrator() { return narrator_; }
  Crowd& users() { return users_; }
  Crowd* probe() { return probe_ ? &*probe_ : nullptr; }

  // A wait past late() is suspect, and a wait past limit() is a stall.
  [[nodiscard]] Duration late() const { return 2 * normal_ + 50ms; }
  [[nodiscard]] Duration limit() const;
  [[nodiscard]] Duration normal() const { return normal_; }
  void accept_as_normal(Duration wait) { normal_ = std::max(normal_, wait); }

  // Handles one batch of events, and returns the time.
  Instant step(Instant deadline);
  bool wait(Duration longest, const std::function<bool()>& done);
  void pause(Duration duration);

  // Tries until one more of `crowd` is served, which gives nothing, or `longest` has passed. It
  // retries after a refusal, and backs a silent request with a second, since one proves little.
  std::optional<Blocked> get_served(Crowd& crowd, Duration longest);

  // The one of `crowd` that best shows how it is blocked: in silence, or refused after `since`.
  Blocked who_is_blocked(Crowd& crowd, Instant since, Duration longest);

  // While users are blocked: ask_control() early, so that its wait overlaps theirs.
  void ask_control();
  void sample_database();
  int lasting_transactions(Duration at_least) {
    return database_ ? database_->lasting_transactions(at_least) : 0;
  }
  void record_block(const Blocked& blocked);

  // Forgets the evidence of a block that did not last.
  void retract(std::string_view why);

  void conclude_limit(int cap, bool recovers);
  void conclude_no_limit();
  void note(const std::string& text);

  // Copies the users' traces into the result, unless it has them already.
  void keep_timeline();

 private:
  Duration try_side_route(Crowd& route, std::string_view option);
  void judge_control();

  const StallOptions* options_;
  StallResult* result_;
  Narrator narrator_;
  EventLoop loop_;
  Crowd users_;
  std::optional<Crowd> probe_;
  std::optional<Crowd> control_;
  std::optional<DatabaseWatch> database_;
  Duration normal_{};
  Duration normal_control_{};
  int retractions_ = 0;
};

}  // namespace eleventh::loadgen
