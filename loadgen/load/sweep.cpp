#include "loadgen/load/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "loadgen/base/errors.h"
#include "loadgen/base/process.h"
#include "loadgen/load/worker.h"

namespace eleventh::loadgen {
namespace {

Bottleneck blame(const Step& plateau, int knee) {
  if (plateau.tally.generator_saturated()) {
    return Bottleneck::kGenerator;
  }
  if (!plateau.cpu) {
    return Bottleneck::kUnknown;
  }
  const auto [cores, machine] = *plateau.cpu;
  const bool machine_full = machine > 0.85;
  // A server that is starved of CPU, or on a quota, uses little too. But not little for each user in service.
  if (cores < (machine_full ? 0.2 : 0.5) && cores < 0.05 * knee) {
    return Bottleneck::kCap;
  }
  // One full core is all that an event loop or an interpreter lock can use.
  const bool one_core_full = cores > 0.85 && cores < 1.15;
  return one_core_full || (machine_full && cores > 0.5) ? Bottleneck::kServerCpu : Bottleneck::kUnknown;
}

class Sweep {
 public:
  Sweep(const SweepOptions& options, Progress& progress)
      : options_(&options), progress_(&progress), target_(options.request), cpu_(options.request.url) {}

  SweepResult run() {
    result_.url = options_->request.url.masked();
    result_.service_time = send_trial(target_, options_->timeout);
    if (result_.service_time >= options_->timeout) {
      throw NoJudgement(
          fmt::format("one request alone did not complete in {}; for a stream use stall, "
                      "for a slow service raise --timeout",
                      to_text(options_->timeout)));
    }
    climb();
    if (!interrupted()) {
      locate_knee();
    }
    result_.interrupted = interrupted();
    if (result_.interrupted) {
      result_.cap.reset();
      result_.bottleneck = Bottleneck::kNone;
    }
    for (auto& [users, step] : steps_) {
      result_.steps.push_back(std::move(step));
    }
    return std::move(result_);
  }

 private:
  // Of a budget that is 36 s by default. Only refinement gives way to it.
  [[nodiscard]] Duration time_left() const { return started_ + 45 * options_->step - Clock::now(); }

  // A full pool completes requests in waves, and a sharp-edged window would count one wave more or
  // less by chance. So the window's edges slope, over one service time.
  const Step& measure(int users, Duration least) {
    const Duration slope = std::max<Duration>(result_.service_time, 1ms);
    const Duration window = std::max(least, slope);
    const Instant start = Clock::now();
    const Instant from = start + std::min<Duration>(options_->step / 3, 1s);
    double weight = 0;
    const auto weigh = [&](Instant now) {
      weight += std::max(to_seconds(std::min(now, from + window) - std::max(now - slope, from)), 0.0);
    };
    const ServerCpu::Reading cpu_before = cpu_.read();
    Step step{.users = users};
    step.tally = run_workload(target_, {.connections = users,
                                        .start = start,
                                        .measure_from = start,
                                        .end = from + window + slope,
                                        .drain = std::min(options_->timeout, 1s + 8 * slope),
                                        .redial = true,
                                        .on_success = weigh});
    step.cpu = cpu_.since(cpu_before);
    step.ok_per_second = weight / to_seconds(slope) / to_seconds(window);
    if (interrupted()) {
      return cut_short_ = std::move(step);
    }
    progress_->line(fmt::format("  {:>6} users {:>10.1f} ok/s   mean {}", users, step.ok_per_second,
                                to_text(step.tally.ok.mean())));
    return steps_[users] = std::move(step);
  }

  // Multiplies the users until twice in a row that has bought only waiting, or errors.
  void climb() {
    const int factor = result_.service_time > 500ms ? 4 : 2;
    double best = 0;
    int flat = 0;
    for (int users = 1; flat < (factor == 2 ? 2 : 1); users = std::min(users * factor, options_->max)) {
      const Step& step = measure(users, options_->step);
      if (interrupted()) {
        return;
      }
      if (step.tally.ok.count == 0 && users == 1) {
        throw NoJudgement("no request succeeded, even with one user; run shows the errors");
      }
      if (step.ok_per_second == 0 && users > 1) {
        result_.collapsed_at = users;
        return;
      }
      // A service that is still warming up gets quicker, so the quickest step counts.
      const Duration mean = step.tally.ok.mean();
      result_.service_time = users == 1 ? mean : std::min(result_.service_time, mean);
      const bool strained = mean > result_.service_time * 3 / 2 || step.tally.failed.count > 0 ||
                            step.tally.unfinished.count > 0;
      flat = strained && step.ok_per_second < best * 1.25 ? flat + 1 : 0;
      best = std::max(best, step.ok_per_second);
      if (users == options_->max) {
        return;
      }
    }
  }

  // Little's law: the users being served are the throughput times the time that serving takes.
  [[nodiscard]] int little(const Step& plateau) const {
    return std::max(static_cast<int>(std::lround(plateau.ok_per_second * to_seconds(result_.service_time))),
                    1);
  }

  void locate_knee() {
    const int most = steps_.rbegin()->first;
    const auto fastest =
        std::ranges::max_element(steps_, {}, [](const auto& entry) { return entry.second.ok_per_second; });
    int knee = little(fastest->second);
    if (result_.collapsed_at) {
      result_.cap = fastest->first;
      result_.plateau = fastest->second;
      result_.bottleneck = Bottleneck::kUnknown;
      return;
    }
    // Both factors are measured again, and for longer if response times scatter.
    const Histogram& calm = steps_.lower_bound(knee / 4)->second.tally.ok;
    const bool scattered = calm.percentile(90) > calm.percentile(10) * 5 / 4 + 1ms;
    const Duration longer = std::clamp(time_left() / 2 - 5 * result_.service_time, options_->step,
                                       options_->step * (scattered ? 8 : 2));
    if (knee > most * 9 / 10 && !scattered) {
      return;
    }
    const int below = std::clamp(knee * 2 / 3, 1, most);
    if (const Histogram& ok = measure(below, longer).tally.ok; ok.count > 0) {
      result_.service_time = scattered ? ok.mean() : std::min(ok.mean(), result_.service_time * 11 / 10);
    }
    const Step plateau = measure(std::min(std::max(2 * knee + 1, fastest->first), most), longer);
    knee = little(plateau);
    if (knee > most * 9 / 10 || interrupted()) {
      return;
    }
    result_.plateau = plateau;
    result_.bottleneck = blame(plateau, knee);
    if (result_.bottleneck != Bottleneck::kGenerator) {
      result_.cap = scattered && result_.bottleneck == Bottleneck::kCap ? knee : round_bend(knee, plateau);
    }
  }

  // Where part of the time is spent outside the bottleneck, the curve bends gradually and flattens
  // only past Little's figure.
  int round_bend(int knee, const Step& plateau) {
    const auto is_flat = [&](const Step& step) { return step.ok_per_second >= 0.88 * plateau.ok_per_second; };
    const auto may_measure = [&] {
      return time_left() > options_->step + 3 * result_.service_time && !interrupted();
    };
    if (!may_measure() || is_flat(measure(knee, options_->step))) {
      return knee;
    }
    int flat = plateau.users;
    for (const auto& [users, step] : steps_) {
      flat = users > knee && is_flat(step) ? std::min(flat, users) : flat;
    }
    while (flat - knee > std::max(knee / 10, 1) && may_measure()) {
      const int middle = (knee + flat) / 2;
      (is_flat(measure(middle, options_->step)) ? flat : knee) = middle;
    }
    return flat;
  }

  const SweepOptions* options_;
  Progress* progress_;
  Target target_;
  ServerCpu cpu_;
  Instant started_ = Clock::now();
  std::map<int, Step> steps_;
  Step cut_short_;
  SweepResult result_;
};

}  // namespace

SweepResult sweep_load(const SweepOptions& options, Progress& progress) {
  return Sweep(options, progress).run();
}

}  // namespace eleventh::loadgen
