#include "loadgen/cap/judge/replay.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <queue>
#include <vector>

namespace eleventh::loadgen::cap {
namespace {

// Two samples of one distribution are further apart than these once in 20 times, and once in 10,000.
constexpr double kGoodFit = 2.5;
constexpr double kRuledOut = 8;
// Those odds hold from about so many in each sample.
constexpr int kFewestOfEach = 30;
// Times are spread over this share of the pace, so that the network's delay does not part equal ones.
constexpr double kBlur = 0.1;
constexpr double kNever = std::numeric_limits<double>::infinity();

// In seconds from the start of the experiment.
struct Request {
  double asked = 0;
  double answered = 0;
  bool comparable = false;  // A user's first request may include connecting, or race with others'.
};

struct ServiceTime {
  double seconds = 0;
  bool queued = false;
};

// In the order in which they were made. One that was refused took no slot.
std::vector<Request> requests_of(const Record& record) {
  const auto second = [&](Instant at) { return to_seconds(at - record.started); };
  const Instant until = record.rounds.back().to;
  std::vector<Request> requests;
  for (const Visit& visit : record.visits) {
    if (visit.role != Role::kUser) {
      continue;
    }
    Instant asked = visit.asked;
    for (const Instant answered : visit.deliveries) {
      requests.push_back({second(asked), second(answered), asked != visit.asked && answered <= until});
      asked = answered;
    }
    if (!visit.gone || visit.left) {
      requests.push_back({second(asked), visit.gone ? second(*visit.gone) : kNever});
    }
  }
  std::erase_if(requests, [&](const Request& request) { return request.asked > second(until); });
  std::ranges::stable_sort(requests, {}, &Request::asked);
  return requests;
}

std::vector<ServiceTime> service_times(const std::vector<Request>& requests, int slots, double blur) {
  std::priority_queue<double, std::vector<double>, std::greater<>> free_at(
      {}, std::vector<double>(static_cast<std::size_t>(slots)));
  std::vector<ServiceTime> times;
  double offset = 0;
  for (const Request& request : requests) {
    const double start = std::max(request.asked, free_at.top());
    free_at.pop();
    free_at.push(request.answered);
    if (request.comparable) {
      offset = std::fmod(offset + std::numbers::phi, 1);  // These steps cover the unit evenly.
      times.push_back({request.answered - start + (offset * blur), start > request.asked});
    }
  }
  return times;
}

// The two-sample statistic of Anderson and Darling. It weighs the tails, where a shift shows first.
std::optional<double> distance_of_the_queued(std::vector<ServiceTime> times) {
  const auto all = static_cast<double>(times.size());
  const auto queued = static_cast<double>(std::ranges::count_if(times, &ServiceTime::queued));
  if (std::min(queued, all - queued) < kFewestOfEach) {
    return std::nullopt;
  }
  std::ranges::sort(times, {}, &ServiceTime::seconds);
  times.pop_back();
  double sum = 0;
  double rank = 0;
  double queued_so_far = 0;
  for (const ServiceTime& time : times) {
    ++rank;
    queued_so_far += time.queued ? 1 : 0;
    const double excess = (queued_so_far * all) - (queued * rank);
    sum += excess * excess / (rank * (all - rank));
  }
  return sum / (queued * (all - queued));
}

}  // namespace

std::optional<SlotCount> replay_queue(const Record& record, double pace, int least, int most) {
  const std::vector<Request> requests = requests_of(record);
  SlotCount count{.least = most, .most = least};
  double nearest = kNever;
  for (int slots = least; slots <= most; ++slots) {
    const std::optional<double> distance =
        distance_of_the_queued(service_times(requests, slots, kBlur * pace));
    if (!distance) {
      return std::nullopt;
    }
    if (*distance < kRuledOut) {
      count.least = std::min(count.least, slots);
      count.most = slots;
    }
    if (*distance < nearest) {
      nearest = *distance;
      count.likeliest = slots;
    }
  }
  return nearest < kGoodFit ? std::optional(count) : std::nullopt;
}

}  // namespace eleventh::loadgen::cap
