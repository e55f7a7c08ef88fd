#include "conformance/campaign/lanes.h"

#include <future>
#include <mutex>
#include <thread>
#include <utility>

#include "conformance/base/errors.h"
#include "conformance/base/interrupt.h"

namespace eleventh::conformance {

Lanes::Lanes(const Target& target, Timing timing, const std::set<std::string_view>& selected, int most)
    : first_(target, timing, selected), unstarted_(first_.can_launch() ? most - 1 : 0) {}

void Lanes::start_others() {
  std::set<int> ports{first_.subject().address().port};
  std::vector<std::future<int>> starts;
  for (; unstarted_ > 0; --unstarted_) {
    starts.push_back(std::async(std::launch::async, [&lane = others_.emplace_back(&first_)] {
      return lane.subject().address().port;
    }));
  }
  for (auto& start : starts) {
    try {
      ports.insert(start.get());
    } catch (const NoJudgement&) {
      // Its port is then missing.
    }
  }
  if (ports.size() <= others_.size()) others_.clear();
  stop_if_interrupted();
}

void Lanes::side_by_side(int count, const std::function<void(Environment&)>& work) {
  if (count > 1 && unstarted_ > 0) start_others();
  std::once_flag failed;
  std::exception_ptr failure;
  const auto work_in = [&](Environment& lane) {
    try {
      work(lane);
    } catch (const std::exception&) {
      std::call_once(failed, [&] {
        failure = std::current_exception();
        at_fault_ = &lane;
      });
    }
  };
  std::vector<std::jthread> threads;
  for (auto& lane : others_) {
    if (std::ssize(threads) + 1 < count) threads.emplace_back(work_in, std::ref(lane));
  }
  work_in(first_);
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace eleventh::conformance
