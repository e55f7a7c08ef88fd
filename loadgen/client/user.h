#pragma once

#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "loadgen/client/attempt.h"
#include "loadgen/client/exchange.h"
#include "loadgen/client/routine.h"
#include "loadgen/client/site.h"

namespace eleventh::loadgen {

// Where all of a client's users write.
struct UserLog {
  std::vector<Observation> observations;
  std::vector<UserId> runnable;                   // Their attempt has ended, and they wait for resume().
  std::deque<std::pair<Instant, UserId>> alarms;  // When to call on_alarm(), soonest first.
  std::uint64_t body_bytes = 0;
};

// One user, following a scenario. Its public calls may not be made from inside Network::poll().
class User final : private Exchange::Listener {
 public:
  // `site` and `log` must outlive the user.
  User(UserId id, const UserOptions& options, Site& site, UserLog& log);
  User(const User&) = delete;
  User& operator=(const User&) = delete;
  ~User() = default;

  void start();
  void release();
  void repeat();
  void on_alarm(Instant alarm);
  void resume() const { routine_.resume(); }

 private:
  struct UnreadEvent {
    std::string data;
    std::size_t size = 0;
    bool is_error = false;
  };

  Routine follow_scenario(std::size_t first_step);
  void begin_attempt();
  void ask(bool redirected);
  void go_on_with_streams();
  void hang_up_unless_streaming();

  [[nodiscard]] const ScenarioStep& step() const { return site_->scenario().steps[step_]; }
  [[nodiscard]] bool under_way() const { return attempt_ && attempt_->state() == Attempt::State::kUnderWay; }
  [[nodiscard]] bool setup_holds() const;
  [[nodiscard]] bool listens_to(const Exchange& exchange) const;
  [[nodiscard]] Exchange* latest_open_stream(bool websocket) const;
  Exchange& exchange_for(const Url& url);
  void send_step_message(Exchange& websocket);
  bool answer_heartbeat(Exchange& from, const Event& event);
  void keep_unread(const Event& event);

  // Makes a call on the attempt if it is under way and `from` is its business.
  template <typename Call>
  void tell_attempt(Exchange& from, const Call& call);

  void on_progress(Exchange& from, Observation::Kind kind, std::uint32_t port_or_limit) override;
  void on_field(Exchange& from, std::string_view name, std::string_view value) override;
  void on_head(Exchange& from) override;
  void on_body(Exchange& from, std::string_view bytes) override;
  void on_event(Exchange& from, const Event& event) override;
  void on_filler(Exchange& from, std::size_t size) override;
  void on_finish(Exchange& from, const std::optional<Fault>& fault, std::string_view servers_words) override;

  UserId id_;
  UserOptions options_;
  Site* site_;
  UserLog* log_;
  Identity identity_;
  std::size_t step_ = 0;
  std::optional<Attempt> attempt_;
  std::vector<std::unique_ptr<Exchange>> exchanges_;
  Exchange* asked_ = nullptr;                        // The one that has this step's request.
  std::shared_ptr<const Message> measured_request_;  // Kept for as long as the cookies stay the same.
  std::list<UnreadEvent> unread_;                    // What came on open streams while no step listened.
  std::size_t unread_bytes_ = 0;
  std::optional<Fault> lost_stream_;  // Set if a stream that setup left open has broken.
  Instant latest_alarm_;
  bool listening_ = false;  // This step goes on with the open streams.
  Routine routine_;
};

}  // namespace eleventh::loadgen
