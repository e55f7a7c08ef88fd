#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "loadgen/client/visit.h"

namespace eleventh::loadgen {

// The users of one URL, numbered in order of arrival, with running counts of how they fare.
class Crowd {
 public:
  Crowd(EventLoop& loop, Request request);
  Crowd(const Crowd&) = delete;
  Crowd& operator=(const Crowd&) = delete;
  ~Crowd() = default;

  [[nodiscard]] const Request& request() const { return target_.request(); }
  [[nodiscard]] const Habits& habits() const { return habits_; }
  void set_habits(const Habits& habits);  // For those present, too.
  void on_served(std::function<void(const Trace&)> listener) { on_served_ = std::move(listener); }

  // The reference stays valid until clear().
  Visit& add();
  void leave_all();
  void clear();  // All leave, and their traces are forgotten.

  // Call after each poll: redials, and lets slow readers read.
  void tend(Instant now);

  [[nodiscard]] int waiting() const { return waiting_; }
  [[nodiscard]] int served() const { return served_; }
  [[nodiscard]] int present() const { return waiting_ + served_; }
  [[nodiscard]] int ever_served() const { return ever_served_; }
  [[nodiscard]] int ever_ended() const { return ever_ended_; }
  [[nodiscard]] int ever_refused() const { return ever_refused_; }
  [[nodiscard]] Duration slowest_service() const { return slowest_service_; }

  // Whether a TCP handshake is overdue, so that more arrivals would only be dropped too.
  [[nodiscard]] bool congested() const { return congested_; }

  // Not before this, after a refusal. The pause grows while refusals follow one another.
  [[nodiscard]] Instant retry_at() const { return retry_at_; }

  // Each may be null.
  [[nodiscard]] const Trace* longest_waiting() const;
  [[nodiscard]] const Trace* last_served() const { return last_served_; }
  [[nodiscard]] const Trace* last_refused() const { return last_refused_; }

  [[nodiscard]] std::deque<Visit>& visits() { return visits_; }
  [[nodiscard]] std::vector<Trace> traces() const;

 private:
  void count(Visit& visit, VisitState before);

  EventLoop* loop_;
  Target target_;
  Habits habits_;
  Visit::Watcher watcher_;
  std::function<void(const Trace&)> on_served_;
  std::deque<Visit> visits_;
  std::deque<const Visit*> queue_;  // Holds all who wait, oldest first, and starts with one.
  std::vector<Visit*> dialing_;
  const Trace* last_served_ = nullptr;
  const Trace* last_refused_ = nullptr;
  int arrivals_ = 0;
  int waiting_ = 0;
  int served_ = 0;
  int ever_served_ = 0;
  int ever_ended_ = 0;
  int ever_refused_ = 0;
  bool congested_ = false;
  std::optional<Duration> normal_connect_;
  Duration slowest_service_{};
  Duration backoff_{};
  Instant retry_at_;
  Instant next_sip_;
};

}  // namespace eleventh::loadgen
