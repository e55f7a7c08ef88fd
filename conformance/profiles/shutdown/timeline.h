#pragma once

// The stateful model of a process that is told to stop in the middle of a workload (workload/workload.h). It
// goes through these phases: running; its parts stop, newest first; the grace period; the drain; stopped.
//
// Further settings: {"signal": BOOL, "grace": BOOL, "parts": [{"waits": BOOL, "fails": BOOL, "status":
// BOOL}...]}. With "overruns" the drain limit is short, and the stop comes last, with whatever is in flight
// left there. Further commands:
//   {"stop": 1, "signal": BOOL}   the first as the setting says; a later one repeats it, by a signal if none
//   has come
//   {"advance": 1}                the part that waits ends, or the grace period does
//   {"probe": 1, "kept": BOOL}    a request asks whether the server is stopping

#include "conformance/profiles/workload/workload.h"

namespace eleventh::conformance::shutdown {

class Timeline {
 public:
  Timeline(const Case& input, Trial& trial);
  void play();

 private:
  enum class Phase : std::uint8_t { kRunning, kParts, kGrace, kDraining };
  enum class Answer : std::uint8_t { kNotStopping, kStopping, kRefused, kClosedMeanwhile };

  json::object app() const;
  void play_all();
  void play_command(const json::object& command);
  void stop(bool signal);
  void stop_parts();
  void advance();
  Answer ask(bool kept);
  void probe(bool kept);
  void require_grace_was_kept(Clock::time_point refused);
  void require_stop_waits();
  const workload::User* in_flight() const;
  bool has_returned();
  void require_clean_end();
  void require_exit();
  void require_parts_once(bool all);
  void require_failures_named();
  void overrun();
  void judge_exit();
  void require(bool holds, const Blame& blame, const std::string& expected, const std::string& observed);

  const Case& input_;
  Trial& trial_;
  const bool overruns_;
  // Otherwise the server is no part, and they may stop on either side of its drain.
  const bool parts_come_first_;
  const Duration grace_;
  const Duration drain_;
  const json::array& parts_;
  Subject& subject_;
  workload::Workload workload_;
  Deployment& deployment_;

  Phase phase_ = Phase::kRunning;
  int calls_ = 0;
  bool signalled_ = false;
  // The parts that have yet to stop.
  std::size_t parts_left_;
  // The grace period began no earlier than this.
  Clock::time_point grace_from_;
  bool announced_ = false;
  int probes_ = 0;
};

}  // namespace eleventh::conformance::shutdown
