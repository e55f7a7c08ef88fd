#pragma once

// The stateful model of anything with n slots: a lock, a semaphore, a thread manager or a pool.
// Users arrive, hold a slot at a gate, and leave. Whatever the order in which waiters are served,
// the number of holders must settle at n, or at the number of users if that is smaller.
//
// A case is {"size": N, "moves": [MOVE...]}, and a move is one of:
//   {"arrive": COUNT, "throws": BOOL, "place": STAGE, ...}   they claim a slot in that stage of their request
//   {"release": NTH_HOLDER}
//   {"release_all": 1}                    at once, so that the releases race
//   {"depart": NTH_USER, "reset": BOOL}   the client of a holder or a waiter leaves
//   {"probe": 1}                          a check that the subclass makes when all is taken
// or one that only the subclass knows.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "conformance/engine/commands.h"
#include "conformance/engine/deployment.h"

namespace eleventh::conformance {

struct OccupancyModel {
  Case (*draw_settings)();
  // Adds to an arrival what is particular to the resource.
  void (*vary)(json::object& arrival);
  std::vector<std::string_view> places;
  bool clients_depart = true;
  std::vector<CommandKind> more_kinds = {};
};

CaseGenerator generator_of(OccupancyModel model);

class Occupancy {
 public:
  Occupancy(const Case& input, Trial& trial) : trial_(trial), size_(count_at(input, "size")), input_(input) {}
  virtual ~Occupancy() = default;
  Occupancy(const Occupancy&) = delete;
  Occupancy& operator=(const Occupancy&) = delete;

  // Plays the moves and lets everyone leave. Then it shows that everything has come back: each request has
  // run its onComplete, and there are as many slots as before, no more and no fewer.
  void play(json::object settings, Objects more_routes = {});

 protected:
  struct User {
    std::string id;
    const json::object* arrival = nullptr;
    // The number of the first user of its arrival.
    int group = 0;
    bool departed = false;
  };
  using Users = std::vector<User>;

  // The actions with which the users of `group` take a slot and run `held` in it.
  virtual Objects claim(const json::object& arrival, int group, json::object held) = 0;
  // Who is to blame if a slot stays empty while someone waits, if more are served than there are
  // slots, and if a user gets an exception instead of a wait.
  virtual Blame blame_idle_slot() = 0;
  virtual Blame blame_excess() = 0;
  virtual Blame blame_refusal() = 0;
  // Further checks: of a user who has just been sent, after each move, for a probe, and when all have left.
  virtual void arrived(const User& /*user*/) {}
  virtual void settled() {}
  virtual void probe(const std::string& /*request*/) {}
  virtual void emptied() {}
  virtual void play_own_move(const json::object& /*move*/) {}

  Users holders() const;
  bool has_waiters() const { return static_cast<int>(present_.size()) > size_; }
  // Whether someone who has left came with this flag.
  bool left_with(std::string_view flag) const;
  void release(const Users& users);

  Trial& trial_;
  int size_;
  std::optional<Deployment> deployment_;
  Users present_;
  Users gone_;
  // The last move freed a slot for which someone was waiting.
  bool handed_over_ = false;

 private:
  json::object block_of(const json::object& arrival, int group);
  void play_move(const json::object& move);
  void arrive(const json::object& arrival, int count);
  void depart(User user, bool reset);
  void settle(bool watch);
  void require_finalizers();

  const Case& input_;
  int arrivals_ = 0;
  int probes_ = 0;
};

}  // namespace eleventh::conformance
