#pragma once

#include <exception>
#include <functional>

#include "loadgen/cap/experiment/crowd.h"
#include "loadgen/cap/experiment/witness.h"

namespace eleventh::loadgen::cap {

// Chooses who comes and goes, and records what they get. Whatever ends it early, the deadline and Ctrl-C
// included, the record has all that was seen until then. Throws UsageError.
Record run_experiment(const Plan& plan, Client& client, Witness& witness);

// What every procedure works with. Procedures are written as blocking code: each call that waits keeps all
// users going, and throws once the time is up. They steer by the judge's own functions, so they stop when it
// is sure.
class Experiment {
 public:
  struct OutOfTime : std::exception {};
  struct Interrupted : std::exception {};

  Experiment(Client& client, Witness& witness, Record& record);

  [[nodiscard]] const Plan& plan() const { return record_->plan; }
  [[nodiscard]] const Baseline& baseline() const { return *record_->baseline; }
  Record& record() { return *record_; }
  Crowd& crowd() { return crowd_; }
  Witness& witness() { return *witness_; }

  [[nodiscard]] Instant now() const { return client_->now(); }
  [[nodiscard]] Duration time_left() const { return end_ - now(); }
  void use_extension();
  // Gives the time that was kept back for the look at the aftermath.
  void use_reserve();

  // Returns whether `done` came true in time. It is asked after each batch of observations, or for a costly
  // question every so often.
  bool wait(Duration longest, const std::function<bool()>& done, Duration every = {});
  void pause(Duration duration);

  // Keeps the users going while the witness looks. That takes CPU, so it is never done while a pace is
  // measured.
  void look(Moment moment, int users);

  void add_phase(Phase::Kind kind, Instant from, int users, Role role = Role::kUser);

  // Sends visits one after another until one is served, or `longest` has passed. Whoever is waiting then
  // stays.
  bool get_served(Role role, Duration longest);

  // Asks the control route, and later waits for the rest of the time that its answer may take.
  void ask_control();
  void await_control();

 private:
  Client* client_;
  Witness* witness_;
  Record* record_;
  Crowd crowd_;
  Instant deadline_;
  Instant end_;  // Of the time that is in use.
  Visit* control_ = nullptr;
};

}  // namespace eleventh::loadgen::cap
