#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "loadgen/load/histogram.h"

namespace eleventh::loadgen {

// Every started request is in exactly one of the three histograms.
struct Tally {
  Histogram ok;
  Histogram failed;
  Histogram unfinished;  // By age at the end.
  std::map<std::string, std::uint64_t> errors;
  std::uint64_t body_bytes = 0;
  std::uint64_t resent = 0;
  std::uint64_t held_back = 0;  // Planned requests that found every connection busy.
  double generator_busy = 0;    // The busiest thread's share of the time, from 0 to 1.

  [[nodiscard]] std::uint64_t started() const { return ok.count + failed.count + unfinished.count; }
  [[nodiscard]] bool generator_saturated() const { return generator_busy > 0.9; }

  [[nodiscard]] Histogram all() const {
    Histogram sum = ok;
    sum.add(failed);
    sum.add(unfinished);
    return sum;
  }

  // Unfinished requests that are far older than merely being in flight at the end would explain.
  [[nodiscard]] std::uint64_t stuck() const { return unfinished.count_above(1s + 2 * ok.percentile(99.9)); }

  void add(const Tally& other) {
    ok.add(other.ok);
    failed.add(other.failed);
    unfinished.add(other.unfinished);
    for (const auto& [reason, count] : other.errors) {
      errors[reason] += count;
    }
    body_bytes += other.body_bytes;
    resent += other.resent;
    held_back += other.held_back;
    generator_busy = std::max(generator_busy, other.generator_busy);
  }
};

}  // namespace eleventh::loadgen
