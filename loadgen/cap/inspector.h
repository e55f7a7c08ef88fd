#pragma once

#include <future>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "loadgen/base/progress.h"
#include "loadgen/cap/evidence/cpu_meter.h"
#include "loadgen/cap/evidence/snapshot.h"
#include "loadgen/cap/experiment/witness.h"

namespace eleventh::loadgen::cap {

using Sources = std::vector<std::unique_ptr<Source>>;

// The witness of a real experiment: it gathers evidence from every source, on a thread of its own, and shows
// progress.
class Inspector final : public Witness {
 public:
  Inspector(const Sources& sources, Progress& progress) : sources_(&sources), progress_(&progress) {}

  void begin_look(Moment moment, int users) override;
  bool finish_look() override;
  CpuUse cpu_use() override { return cpu_.use(); }
  void say(std::string_view label, std::string_view text) override;
  void tick(int users) override;

  [[nodiscard]] const Evidence& evidence() const { return evidence_; }

 private:
  struct Look {
    Moment moment = Moment::kBefore;
    int users = 0;
    std::future<Snapshot> snapshot;
    std::jthread thread;
  };

  const Sources* sources_;
  Progress* progress_;
  CpuMeter cpu_;
  Evidence evidence_;
  std::optional<Look> look_;
  Instant started_ = Clock::now();
  Instant last_said_ = started_;
};

}  // namespace eleventh::loadgen::cap
