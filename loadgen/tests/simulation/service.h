#pragma once

#include <deque>
#include <functional>
#include <queue>
#include <vector>

#include "loadgen/client/client.h"
#include "loadgen/tests/simulation/model.h"

namespace eleventh::loadgen::simulation {

// Users of a modelled service, on a clock that jumps from one event to the next.
class SimulatedService final : public Client {
 public:
  explicit SimulatedService(const Model& model);

  [[nodiscard]] Instant now() const override { return now_; }
  UserId start(const UserOptions& options) override;
  void release(UserId user) override;
  void repeat(UserId user) override;
  void stop(UserId user) override;
  std::span<const Observation> wait(Instant deadline) override;

 private:
  struct User {
    UserId id = 0;
    bool side_route = false;
    bool withheld = false;
    bool gone = false;
    std::size_t instance = 0;
    int slots = 0;  // That the request holds.
    int events = 0;
    bool has_headers = false;
    bool waiting = false;
    int waits = 0;  // Tells one wait for a slot from the next.
  };
  using Step = void (SimulatedService::*)(User&);

  struct Event {
    Instant at;
    std::uint64_t order = 0;
    User* user = nullptr;
    Step step = nullptr;
    int wait = 0;  // If not 0, the event is void once that wait is over.

    bool operator>(const Event& other) const {
      return std::pair(at, order) > std::pair(other.at, other.order);
    }
  };

  struct Pool {
    int free = 0;
    std::deque<Event> waiters;  // Served in order, even if their users have left.
  };

  void after(Duration delay, User& user, Step step, int wait = 0);
  [[nodiscard]] Duration jitter();
  [[nodiscard]] Instant past_pause(Instant at);
  void tell(User& user, Observation::Kind kind, std::uint64_t digest = 0);
  void refuse(User& user, int status);
  void send_headers(User& user);

  void acquire(User& user, Step then);
  void give_back(User& user);
  [[nodiscard]] bool takes_token();

  void connect(User& user);
  void ask(User& user);
  void arrive(User& user);
  void time_out(User& user);
  void ping(User& user);
  void work(User& user);
  void ask_for_second(User& user);
  void finish_reply(User& user);
  void borrow(User& user);
  void send_event(User& user);

  Model model_;
  std::mt19937_64 random_;
  Instant now_ = Instant() + 1h;
  Instant pause_start_;
  std::deque<User> users_;
  std::vector<Pool> pools_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::uint64_t order_ = 0;
  std::size_t arrivals_ = 0;
  double tokens_;
  Instant tokens_at_ = now_;
  Instant next_tick_ = now_;
  std::vector<Observation> observations_;
  std::vector<Observation> returned_;
};

}  // namespace eleventh::loadgen::simulation
