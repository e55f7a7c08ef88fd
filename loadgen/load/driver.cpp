#include "loadgen/load/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>
#include <utility>
#include <vector>

#include "loadgen/base/process.h"

namespace eleventh::loadgen {
namespace {

using Kind = Observation::Kind;

// How often timeouts are looked for, and how long a user rests after a connection has failed.
constexpr Duration kReviewEvery = 20ms;

// The time that this thread has run, or has been ready to run while other processes had the CPU.
Duration runnable_time() {
  std::int64_t running_ns = 0;
  std::int64_t queued_ns = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running_ns >> queued_ns;
  return std::chrono::nanoseconds(running_ns + queued_ns);
}

struct InFlight {
  Instant since;      // From when its latency counts.
  Duration lateness;  // How long after its planned time it got a user.
  int step = 0;
  bool measured = true;
  std::uint64_t events = 0;
  Instant first_event;
  Instant last_event;
};

struct Seat {
  std::optional<UserId> user;
  std::optional<InFlight> request;
};

std::string at_step(int step, bool measured, const std::string& reason) {
  return measured ? reason : fmt::format("step {}: {}", step + 1, reason);
}

class Driver {
 public:
  Driver(NetworkClient& client, const LoadShare& share) : client_(&client), share_(&share) {}

  Tally run() {
    const Instant began = Clock::now();
    const Duration runnable_before = runnable_time();
    const Duration idle_before = client_->idle();
    Instant now = began;
    for (; now < share_->end && !interrupted() && !*share_->stop; now = Clock::now()) {
      review(now);
      for (const Observation& seen :
           client_->wait(std::min({dispatch(now), next_review_, next_second(), share_->end}))) {
        count(seen);
      }
    }
    const Duration busy =
        std::max(runnable_time() - runnable_before, now - began - (client_->idle() - idle_before));
    total_.generator_busy = std::min(to_seconds(busy) / std::max(to_seconds(now - began), 0.1), 1.0);
    close_full_seconds(now);
    close_second(now);
    count_unfinished(now);
    return std::move(total_);
  }

 private:
  [[nodiscard]] bool planned() const { return share_->rate > 0; }
  [[nodiscard]] Instant next_second() const { return share_->measure_from + seconds_closed_ * 1s; }
  [[nodiscard]] Instant planned_time(double index) const {
    return share_->start + from_seconds(index / share_->rate);
  }

  // Sends what is due, and returns when more will be.
  Instant dispatch(Instant now) {
    // Few enough that one wait can see to them all, handshakes included.
    constexpr int kMostBetweenWaits = 32;
    for (int sent = 0; sent < kMostBetweenWaits; ++sent) {
      const Instant due = planned() ? planned_time(next_index_) : now;
      if (due > now) {
        return due;
      }
      if (free_.empty() && std::cmp_less(seats_.size(), share_->users)) {
        free_.push_back(seats_.size());
        seats_.emplace_back();
      }
      if (free_.empty()) {
        all_busy_at_ = now;
        return Instant::max();
      }
      recent_.held_back += planned() && due <= all_busy_at_ ? 1 : 0;
      ++next_index_;
      send(free_.back(), due, planned() ? Clock::now() - due : 0s);
      free_.pop_back();
    }
    return now;
  }

  void send(std::size_t index, Instant due, Duration lateness) {
    Seat& seat = seats_[index];
    seat.request = InFlight{due, lateness};
    if (seat.user) {
      client_->repeat(*seat.user);
      return;
    }
    const auto sharing = static_cast<std::size_t>(share_->streams_per_connection);
    seat.user = client_->start({.number = static_cast<std::uint64_t>(share_->first_user) + index,
                                .connection = static_cast<std::uint32_t>(sharing > 0 ? index / sharing : 0),
                                .quotes_reply = false});
    seat_of_.resize(*seat.user + 1);
    seat_of_.back() = static_cast<std::uint32_t>(index);
  }

  void count(const Observation& seen) {
    const std::size_t index = seat_of_[seen.user];
    std::optional<InFlight>& request = seats_[index].request;
    switch (seen.kind) {
      case Kind::kBegan:
        request->step = seen.step;
        request->measured = seen.measured;
        request->since = seen.measured ? seen.at - request->lateness : request->since;
        break;
      case Kind::kQueued:
        recent_.stream_limit = seen.stream_limit;
        break;
      case Kind::kResent:
        ++recent_.resent;
        break;
      case Kind::kData:
        if (seen.measured && seen.stream) {
          count_event(*request, seen.at);
        }
        break;
      case Kind::kEnd:
        if (seen.measured) {
          finish(index, seen.at, recent_, &Tally::ok);
          go_on(index, seen.at);
        }
        break;
      case Kind::kFailure:
        count_failure(index, seen);
        break;
      default:
        break;
    }
  }

  void count_event(InFlight& request, Instant at) {
    ++recent_.streams.events;
    if (++request.events == 1) {
      request.first_event = at;
      recent_.streams.first_event.add(at - request.since);
    } else {
      recent_.streams.gap.add(at - request.last_event);
    }
    request.last_event = at;
  }

  void count_failure(std::size_t index, const Observation& seen) {
    finish(index, seen.at, recent_, &Tally::failed);
    const std::string error = at_step(seen.step, seen.measured, seen.reason);
    ++recent_.errors[error];
    if (!seen.reply.empty()) {
      recent_.replies.emplace(error, seen.reply);
    }
    if (planned() || (seen.measured && seen.status != 0 && seen.failure != Failure::kBroken)) {
      go_on(index, seen.at);
    } else {
      resting_.push_back(index);  // Or a dead server would make us spin.
    }
  }

  void finish(std::size_t index, Instant at, Tally& tally, Histogram Tally::* outcome) {
    const InFlight request = *std::exchange(seats_[index].request, std::nullopt);
    (tally.*outcome).add(at - request.since);
    if (request.events > 1) {
      tally.streams.mean_gap.add((request.last_event - request.first_event) / (request.events - 1));
    }
  }

  void go_on(std::size_t index, Instant now) {
    if (planned()) {
      free_.push_back(index);
    } else {
      send(index, now, 0s);
    }
  }

  // For a request that is given up: its wait for an event counts, unless it is still a usual one.
  static void count_open_wait(InFlight& request, Instant now, Duration usual_first, Duration usual_gap,
                              StreamTally& streams) {
    if (request.events == 0 && request.measured && now - request.since > usual_first) {
      streams.first_event.add(now - request.since);
    } else if (request.events > 0 && now - request.last_event > usual_gap) {
      streams.gap.add(now - request.last_event);
      request.last_event = now;
      ++request.events;
    }
  }

  void review(Instant now) {
    close_full_seconds(now);
    if (now < next_review_) {
      return;
    }
    next_review_ = now + kReviewEvery;
    free_.insert(free_.end(), resting_.begin(), resting_.end());
    resting_.clear();
    if (share_->timeout != Duration::max()) {
      time_out(now);
    }
  }

  void time_out(Instant now) {
    const Duration usual_gap =
        std::max(total_.streams.gap.percentile(50), recent_.streams.gap.percentile(50));
    for (std::size_t index = 0; index < seats_.size(); ++index) {
      Seat& seat = seats_[index];
      if (seat.request && now - seat.request->since > share_->timeout) {
        client_->stop(*std::exchange(seat.user, std::nullopt));
        ++recent_.errors[at_step(seat.request->step, seat.request->measured, "timed out")];
        count_open_wait(*seat.request, now, 0s, usual_gap, recent_.streams);
        finish(index, now, recent_, &Tally::failed);
        free_.push_back(index);
      }
    }
  }

  void close_full_seconds(Instant now) {
    while (now >= next_second() && next_second() < share_->end) {
      close_second(next_second());
    }
  }

  // The first call ends the warm-up, whose results are dropped.
  void close_second(Instant now) {
    recent_.body_bytes = client_->body_bytes() - std::exchange(body_bytes_before_, client_->body_bytes());
    if (seconds_closed_ > 0) {
      share_->on_second(seconds_closed_ - 1, now - (next_second() - 1s), recent_);
      total_.add(recent_);
    }
    ++seconds_closed_;
    recent_ = {};
  }

  void count_unfinished(Instant now) {
    StreamTally& streams = total_.streams;
    const Duration usual_first = streams.first_event.percentile(50);
    const Duration usual_gap = streams.gap.count > 0 ? streams.gap.percentile(50) : usual_first;
    const Duration longest_start = stuck_after(streams.events > 0 ? streams.first_event : total_.ok);
    const Duration longest_gap = stuck_after(streams.gap);
    for (std::size_t index = 0; index < seats_.size(); ++index) {
      if (std::optional<InFlight>& request = seats_[index].request) {
        const bool stuck = request->events > 0 ? now - request->last_event > longest_gap
                                               : now - request->since > longest_start;
        streams.stuck += stuck ? 1 : 0;
        const bool outlasts_failures =
            total_.failed.count == 0 || now - request->since > stuck_after(total_.failed);
        streams.lasting += request->events > 0 && outlasts_failures ? 1 : 0;
        total_.in_setup += request->measured ? 0 : 1;
        count_open_wait(*request, now, usual_first, usual_gap, streams);
        finish(index, now, total_, &Tally::unfinished);
      }
    }
    // Planned requests that were never sent have been waiting too. Many go in by the batch.
    const double due = std::ceil(to_seconds(std::min(now, share_->end) - share_->start) * share_->rate);
    const double batch = std::ceil((due - next_index_) / 100'000);
    while (planned() && next_index_ < due) {
      const double size = std::min(batch, due - next_index_);
      const auto count = static_cast<std::uint64_t>(size);
      const Instant at = planned_time(next_index_ + ((size - 1) / 2));
      total_.unfinished.add(now - at, count);
      total_.held_back += at <= all_busy_at_ ? count : 0;
      streams.stuck += now - at > longest_start ? count : 0;
      if (now - at > usual_first) {
        streams.first_event.add(now - at, count);
      }
      next_index_ += size;
    }
  }

  NetworkClient* client_;
  const LoadShare* share_;
  std::vector<Seat> seats_;
  std::vector<std::uint32_t> seat_of_;  // By the id of a user.
  std::vector<std::size_t> free_;
  std::vector<std::size_t> resting_;
  Tally recent_;
  Tally total_;
  double next_index_ = 0;
  std::int64_t seconds_closed_ = 0;
  std::uint64_t body_bytes_before_ = 0;
  Instant next_review_;
  Instant all_busy_at_;
};

}  // namespace

Tally drive_load(NetworkClient& client, const LoadShare& share) { return Driver(client, share).run(); }

}  // namespace eleventh::loadgen
