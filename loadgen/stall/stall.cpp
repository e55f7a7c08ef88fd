#include "loadgen/stall/stall.h"

#include "loadgen/base/errors.h"
#include "loadgen/base/process.h"
#include "loadgen/base/text.h"
#include "loadgen/stall/experiment.h"
#include "loadgen/stall/modes.h"

namespace eleventh::loadgen {

StallResult find_cap(const StallOptions& options, Progress& progress) {
  StallResult result;
  result.mode = options.mode;
  result.url = options.request.url.masked();
  result.started = Clock::now();
  std::optional<Experiment> experiment;
  try {
    experiment.emplace(options, progress, result);
    if (is_holding(options.mode)) {
      hold_users(*experiment);
    } else if (options.mode == Mode::kBurst) {
      send_bursts(*experiment);
    } else {
      trigger_leak(*experiment);
    }
  } catch (const NoJudgement& obstacle) {
    result.verdict = Verdict::kInconclusive;
    result.reason = printable(obstacle.what());
    result.interrupted = interrupted();
    result.cap.reset();
    result.recovers.reset();
  }
  if (experiment) {
    experiment->keep_timeline();
  }
  result.elapsed = Clock::now() - result.started;
  return result;
}

}  // namespace eleventh::loadgen
