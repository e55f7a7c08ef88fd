#include "loadgen/stall/probe_gate.h"

#include <algorithm>

namespace eleventh::loadgen {
namespace {

// Most pools are no larger than this, so up to here even a quick gate goes one by one.
constexpr int kCommonCaps = 50;

}  // namespace

ProbeGate::ProbeGate(Experiment& experiment, Crowd& probe, int target, bool careful)
    : experiment_(&experiment),
      probe_(&probe),
      target_(target),
      careful_(careful),
      cleared_(std::max(experiment.users().present() - 1, 0)) {
  probe.clear();
}

int ProbeGate::level() const {
  int stride = 1;
  if (!careful_ && cleared_ >= kCommonCaps) {
    stride = std::clamp(static_cast<int>(probe_time_ / 2ms), 1, cleared_ / 8);
  }
  return std::min(cleared_ + stride, target_);
}

Duration ProbeGate::settle_time() const {
  if (careful_) {
    return 100ms;
  }
  return cleared_ < kCommonCaps ? 15ms : 500us;
}

void ProbeGate::advance(Instant now) {
  const int present = experiment_->users().present();
  if (asked_at_ && probe_->ever_served() > served_before_) {
    // A stream that ended meanwhile may be what let the probe in.
    cleared_ = std::max(cleared_, std::min(level(), present));
    const Duration took = now - *asked_at_;
    probe_time_ = probe_time_ == 0s ? took : std::min(probe_time_, took);
    asked_at_.reset();
    probe_->clear();
  }
  if (asked_at_) {
    if (probe_->waiting() == 0 && now >= probe_->retry_at()) {
      probe_->add();
    }
  } else if (passed() || present < level()) {
    due_.reset();
  } else if (!due_) {
    due_ = now + settle_time();
  } else if (now >= *due_) {
    due_.reset();
    asked_at_ = now;
    served_before_ = probe_->ever_served();
    probe_->add();
  }
}

}  // namespace eleventh::loadgen
