#include "loadgen/stall/hold/probe_gate.h"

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
  // Among streams that keep ending, a long wait would never pass undisturbed.
  if (careful_ && experiment_->users().ever_ended() == 0) {
    return 100ms;
  }
  return careful_ || cleared_ < kCommonCaps ? 15ms : 500us;
}

void ProbeGate::advance(Instant now) {
  const Crowd& users = experiment_->users();
  if (asked_at_ && probe_->ever_served() > served_before_) {
    // A stream that ended meanwhile may be what let the probe in, so then it is tried again.
    if (users.ever_ended() == ended_before_ && users.present() >= level()) {
      cleared_ = level();
      probe_->clear();
    }
    const Duration took = now - *asked_at_;
    probe_time_ = probe_time_ == 0s ? took : std::min(probe_time_, took);
    asked_at_.reset();
  }
  if (asked_at_) {
    if (probe_->waiting() == 0 && now >= probe_->retry_at()) {
      probe_->add();
    }
  } else if (passed() || users.present() < level()) {
    due_.reset();
  } else if (!due_) {
    due_ = now + settle_time();
    ended_before_ = users.ever_ended();
  } else if (now >= *due_) {
    due_.reset();
    asked_at_ = now;
    served_before_ = probe_->ever_served();
    probe_->add();
  }
}

}  // namespace eleventh::loadgen
