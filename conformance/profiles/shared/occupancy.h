#pragma once

// The stateful model of anything with n slots: a lock, a semaphore, a thread manager or a pool.
// Users arrive, hold a slot at a gate, and leave. Whatever the order in which waiters are served,
// the number of holders must settle at n, or at the number of users if that is smaller.
//
// A case is {"size": N, "moves": [MOVE...]}. A move is {"arrive": COUNT, "throws": BOOL, ...},
// {"release": NTH_HOLDER}, or {"probe": 1} for a check that the subclass makes when all is taken.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "conformance/engine/scene.h"

namespace eleventh::conformance {

// `vary` adds to an arrival what is particular to the resource.
Case generate_occupancy(Random& random, int size, const std::function<void(json::object&)>& vary);

class Occupancy {
 public:
  Occupancy(const Case& input, Trial& trial) : trial_(trial), size_(count_at(input, "size")), input_(input) {}
  virtual ~Occupancy() = default;
  Occupancy(const Occupancy&) = delete;
  Occupancy& operator=(const Occupancy&) = delete;

  // Plays the moves, lets everyone leave, and then fills every slot again to show that none is lost.
  void play(json::object settings, Objects more_routes = {});

 protected:
  struct User {
    std::string id;
    const json::object* arrival = nullptr;
  };
  using Users = std::vector<User>;

  // The actions with which a user takes a slot and runs `held` in it.
  virtual Objects claim(const json::object& arrival, json::object held) = 0;
  // Who is to blame if a slot stays empty while someone waits, if more are served than there are
  // slots, and if a user gets an exception instead of a wait.
  virtual Blame blame_idle_slot() = 0;
  virtual Blame blame_excess() = 0;
  virtual Blame blame_refusal() = 0;
  // Further checks: of a user who has just been sent, after each move, and for a probe.
  virtual void arrived(const User& /*user*/) {}
  virtual void settled() {}
  virtual void probe(const std::string& /*request*/) {}

  Users holders() const;
  bool has_waiters() const { return static_cast<int>(present_.size()) > size_; }
  // Whether someone who has left came with this flag.
  bool left_with(std::string_view flag) const;

  Trial& trial_;
  int size_;
  std::optional<Scene> scene_;
  Users present_;
  Users gone_;
  // The last move freed a slot for which someone was waiting.
  bool handed_over_ = false;

 private:
  void arrive(const json::object& arrival, int count);
  void release(const User& user);
  void settle(bool watch);

  const Case& input_;
  int arrivals_ = 0;
};

}  // namespace eleventh::conformance
