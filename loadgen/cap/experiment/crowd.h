#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>

#include "loadgen/cap/record.h"
#include "loadgen/client/client.h"

namespace eleventh::loadgen::cap {

// The client's scenarios, in the order that an experiment expects them.
inline constexpr std::size_t kUserScenario = 0;
inline constexpr std::size_t kControlScenario = 1;
inline constexpr std::size_t kProbeScenario = 2;

// How users behave.
struct Habit {
  enum class Then : std::uint8_t {
    kListen,    // They stay while the reply lasts, and each event is a delivery.
    kIdle,      // The end of the reply is a delivery, after which they keep their connection.
    kAskAgain,  // The same, but they ask again at once.
    kFinish,    // The same, but they leave.
    kHangUp,    // They leave at the baseline's milestone.
  };

  Then then = Then::kListen;
  bool slow_reader = false;
  bool withheld = false;
  int accepted_status = 0;  // An error that counts as served, if it comes promptly.

  [[nodiscard]] bool once() const { return then == Then::kFinish || then == Then::kHangUp; }
};

// Runs users on a client, and writes what they see into the record.
//
// A member of the crowd comes back as a new visit when they are refused or their stream ends, so that the
// number who are asking stays the same. With a habit of asking once, they go when served or turned away.
class Crowd {
 public:
  Crowd(Client& client, Record& record) : client_(&client), record_(&record) {}

  // One visit by somebody who is no member, and does not come back.
  Visit& send(Role role, const Habit& habit, int refusals_before = 0);
  void leave(Visit& visit);
  // Makes a visit the first member.
  void adopt(Visit& visit);

  // These apply to the members' next visits.
  void set_habit(const Habit& habit) { habit_ = habit; }
  void set_role(Role role) { role_ = role; }
  [[nodiscard]] const Habit& habit() const { return habit_; }
  [[nodiscard]] Role role() const { return role_; }

  // The newest go first. One who is waiting for a whole reply goes when it has come, as leaving sooner would
  // be an abort, which may itself lose a slot.
  void resize(int members);
  // The `most` oldest members for whom `chosen` is true hang up.
  template <typename Predicate>
  void dismiss(int most, Predicate chosen) {
    for (auto member = members_.begin(); member != members_.end() && most > 0;) {
      const bool goes = chosen(*member->second.visit);
      most -= goes ? 1 : 0;
      member = goes ? remove(member) : std::next(member);
    }
  }
  void leave_all();
  void release_all();

  [[nodiscard]] int size() const { return static_cast<int>(members_.size()) - retiring_; }
  [[nodiscard]] int retiring() const { return retiring_; }
  // Members who have not reached `milestone` in any of their visits.
  [[nodiscard]] int short_of(Milestone milestone) const;
  template <typename Predicate>
  [[nodiscard]] int count(Predicate chosen) const {
    int count = 0;
    for (const auto& [key, member] : members_) {
      count += chosen(*member.visit) ? 1 : 0;
    }
    return count;
  }
  // The index in the record of the oldest visit that is still there.
  [[nodiscard]] std::size_t oldest_present();
  [[nodiscard]] std::size_t deliveries() const { return deliveries_; }

  // Handles one batch of observations, and returns by `deadline`.
  void step(Instant deadline);

 private:
  struct Member {
    Visit* visit = nullptr;
    Milestone best = kNothing;  // Of earlier visits.
    bool retiring = false;
  };
  using Members = std::map<int, Member>;

  // What is kept of a visit while it lasts, in the same order as the record's.
  struct Live {
    Habit habit;
    int member = 0;
    std::uint64_t last_digest = 0;
  };

  void visit_again(int key);
  Members::iterator remove(Members::iterator member);
  void observe(const Observation& seen);
  void on_data(const Observation& seen, Visit& visit, Live& live);
  void on_end(const Observation& seen, Visit& visit, const Live& live);
  void on_failure(const Observation& seen, Visit& visit, const Live& live);
  void deliver(Visit& visit, Instant at);
  void close(Visit& visit, Instant at);
  void follow_up(const Live& live);
  [[nodiscard]] bool is_heartbeat(const Observation& seen, const Visit& visit, Live& live);

  Client* client_;
  Record* record_;
  Habit habit_;
  Role role_ = Role::kUser;
  std::deque<Live> lives_;
  UserId first_id_ = 0;
  std::map<Role, int> arrivals_;
  Members members_;
  std::multimap<Instant, int> retries_;
  int next_member_ = 1;
  int retiring_ = 0;
  std::size_t oldest_present_ = 0;
  std::size_t deliveries_ = 0;
  int first_user_messages_ = 0;
  int first_user_repeats_ = 0;
};

}  // namespace eleventh::loadgen::cap
