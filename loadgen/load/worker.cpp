#include "loadgen/load/worker.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <fstream>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/base/process.h"
#include "loadgen/client/visit.h"

namespace eleventh::loadgen {
namespace {

// The time that this thread has run, or has been ready to run while other processes had the CPU.
Duration runnable_time() {
  std::int64_t running_ns = 0;
  std::int64_t queued_ns = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running_ns >> queued_ns;
  return std::chrono::nanoseconds(running_ns + queued_ns);
}

class Worker {
 public:
  Worker(const Target& target, const Workload& load) : target_(&target), load_(&load) {}

  Tally run() {
    const Instant began = Clock::now();
    const Duration runnable_before = runnable_time();
    Instant now = began;
    for (; now < load_->end && !stopped(); now = Clock::now()) {
      loop_.poll(std::min({dispatch(now), next_review_, next_second(), load_->end}));
      review(Clock::now());
    }
    const Duration busy = std::max(runnable_time() - runnable_before, now - began - loop_.idle());
    total_.generator_busy = std::min(to_seconds(busy) / std::max(to_seconds(now - began), 0.1), 1.0);
    draining_ = true;
    for (const Instant last = now + load_->drain; now < last && in_flight_ > 0 && !stopped();) {
      loop_.poll(last);
      now = Clock::now();
    }
    close_second(now);
    count_unfinished(now);
    return std::move(total_);
  }

 private:
  class User final : public Connection::Observer {
   public:
    User(Worker& worker, int number)
        : connection(worker.loop_, *worker.target_, *this), worker_(&worker), number_(number) {}

    void send(Instant planned) {
      since = planned;
      ++worker_->in_flight_;
      connection.request(static_cast<std::uint64_t>(number_));
    }

    Connection connection;
    std::optional<Instant> since;  // Set while a request is in flight.

   private:
    void on_connected() override { worker_->note_connected(*this); }
    void on_head(const ResponseHead& head) override { status_ = head.status; }
    void on_body(std::string_view bytes) override { worker_->recent_.body_bytes += bytes.size(); }
    void on_resend() override { ++worker_->recent_.resent; }
    void on_failure(std::string_view reason) override { worker_->fail(*this, reason); }
    void on_complete() override { worker_->complete(*this, status_); }

    Worker* worker_;
    int number_;
    int status_ = 0;
  };

  [[nodiscard]] bool stopped() const { return interrupted() || (load_->stop != nullptr && *load_->stop); }
  [[nodiscard]] bool planned() const { return load_->rate > 0; }
  [[nodiscard]] Instant next_second() const { return load_->measure_from + seconds_closed_ * 1s; }

  [[nodiscard]] Instant planned_time(double index) const {
    return load_->start + from_seconds(index / load_->rate);
  }

  // Sends what is due, and returns when more will be.
  Instant dispatch(Instant now) {
    constexpr int kMostBetweenPolls = 64;
    for (int sent = 0; sent < kMostBetweenPolls; ++sent) {
      const Instant due = planned() ? planned_time(next_index_) : now;
      if (due > now) {
        return due;
      }
      if (idle_.empty() && std::cmp_less(users_.size(), load_->connections)) {
        idle_.push_back(&users_.emplace_back(*this, load_->first_user + static_cast<int>(users_.size())));
      }
      if (idle_.empty()) {
        all_busy_at_ = now;
        return Instant::max();
      }
      recent_.held_back += planned() && due <= all_busy_at_ ? 1 : 0;
      User& user = *idle_.back();
      idle_.pop_back();
      ++next_index_;
      user.send(planned() ? due : Clock::now());
    }
    return now;
  }

  Instant record(User& user, Histogram& outcome) {
    const Instant now = Clock::now();
    outcome.add(now - user.since.value_or(now));
    user.since.reset();
    --in_flight_;
    return now;
  }

  void complete(User& user, int status) {
    const bool ok = is_success(status);
    const Instant now = record(user, ok ? recent_.ok : recent_.failed);
    if (!ok) {
      ++recent_.errors["HTTP " + std::to_string(status)];
    } else if (load_->on_success) {
      load_->on_success(now);
    }
    if (draining_) {
      user.connection.close();  // A server may keep a thread for it, which another user needs.
    } else if (planned()) {
      idle_.push_back(&user);
    } else {
      user.send(now);
    }
  }

  // In a closed loop the user rests until the next review, or a dead server would make us spin.
  void fail(User& user, std::string_view reason) {
    record(user, recent_.failed);
    ++recent_.errors[std::string(reason)];
    (planned() ? idle_ : resting_).push_back(&user);
  }

  void note_connected(const User& user) {
    const Instant now = Clock::now();
    quickest_connect_ = std::min(quickest_connect_, now - user.since.value_or(now));
  }

  void review(Instant now) {
    while (now >= next_second() && next_second() < load_->end) {
      close_second(next_second());
    }
    if (now < next_review_) {
      return;
    }
    next_review_ = now + 20ms;
    idle_.insert(idle_.end(), resting_.begin(), resting_.end());
    resting_.clear();
    if (!load_->redial && load_->timeout == Duration::max()) {
      return;
    }
    const bool redial = load_->redial && quickest_connect_ < 5ms;
    for (User& user : users_) {
      if (user.since && now - *user.since > load_->timeout) {
        user.connection.close();
        fail(user, "timed out");
      } else if (redial && now - user.since.value_or(now) > 20ms) {
        user.connection.redial_if_unanswered();
      }
    }
  }

  // The first call ends the warm-up, whose results are dropped.
  void close_second(Instant now) {
    if (seconds_closed_ > 0) {
      if (load_->on_second) {
        load_->on_second(seconds_closed_ - 1, now - (next_second() - 1s), recent_);
      }
      total_.add(recent_);
    }
    ++seconds_closed_;
    recent_ = {};
  }

  void count_unfinished(Instant now) {
    for (const User& user : users_) {
      if (user.since) {
        total_.unfinished.add(now - *user.since);
      }
    }
    // Planned requests that were never sent have been waiting too. Many go in by the batch.
    const double due = std::ceil(to_seconds(std::min(now, load_->end) - load_->start) * load_->rate);
    const double batch = std::ceil((due - next_index_) / 100'000);
    while (planned() && next_index_ < due) {
      const double size = std::min(batch, due - next_index_);
      const Instant at = planned_time(next_index_ + ((size - 1) / 2));
      total_.unfinished.add(now - at, static_cast<std::uint64_t>(size));
      total_.held_back += at <= all_busy_at_ ? static_cast<std::uint64_t>(size) : 0;
      next_index_ += size;
    }
  }

  const Target* target_;
  const Workload* load_;
  EventLoop loop_;
  std::deque<User> users_;
  std::vector<User*> idle_;
  std::vector<User*> resting_;
  Tally recent_;
  Tally total_;
  double next_index_ = 0;
  std::int64_t seconds_closed_ = 0;
  int in_flight_ = 0;
  bool draining_ = false;
  Instant next_review_;
  Instant all_busy_at_;
  Duration quickest_connect_ = Duration::max();
};

}  // namespace

Tally run_workload(const Target& target, const Workload& workload) { return Worker(target, workload).run(); }

Duration send_trial(const Target& target, Duration longest) {
  if (target.request().url.websocket()) {
    throw UsageError("run and sweep send HTTP requests; for a WebSocket use stall");
  }
  EventLoop loop;
  const Habits habits;
  const Visit::Watcher nobody;
  const Visit trial(loop, target, habits, nobody, 1);
  const Instant deadline = Clock::now() + longest;
  while (trial.present() && Clock::now() < deadline && !interrupted()) {
    loop.poll(deadline);
  }
  trial.check_as_trial(true);
  if (trial.dialing() && !interrupted()) {
    throw NoJudgement("cannot connect to " + target.request().url.masked() + ": no answer");
  }
  return trial.trace().wait(Clock::now());
}

}  // namespace eleventh::loadgen
