#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "loadgen/load/histogram.h"
#include "loadgen/load/stream_tally.h"

namespace eleventh::loadgen {

// A wait that is far longer than any of `usual` would explain.
inline Duration stuck_after(const Histogram& usual) { return 1s + 2 * usual.percentile(99.9); }

// Every started request is in exactly one of the three histograms.
struct Tally {
  Histogram ok;
  Histogram failed;
  Histogram unfinished;  // By age at the end.
  std::map<std::string, std::uint64_t> errors;
  std::map<std::string, std::string> replies;  // For errors in setup, what the server said the first time.
  StreamTally streams;
  std::uint64_t in_setup = 0;      // Of the unfinished.
  std::uint32_t stream_limit = 0;  // The server's, if HTTP/2 requests had to wait for it.
  std::uint64_t body_bytes = 0;
  std::uint64_t resent = 0;
  std::uint64_t held_back = 0;  // Planned requests that found every connection busy.
  double generator_busy = 0;    // The busiest thread's share of the time, from 0 to 1.

  [[nodiscard]] std::uint64_t started() const { return ok.count + failed.count + unfinished.count; }
  [[nodiscard]] bool has_streams() const { return streams.events > 0; }
  [[nodiscard]] bool has_success() const { return ok.count > 0 || streams.lasting > 0; }
  [[nodiscard]] bool generator_saturated() const { return generator_busy > 0.9; }

  [[nodiscard]] Histogram all() const {
    Histogram sum = ok;
    sum.add(failed);
    sum.add(unfinished);
    return sum;
  }

  // Unfinished requests that are far older than merely being in flight at the end would explain.
  [[nodiscard]] std::uint64_t stuck() const {
    return has_streams() ? streams.stuck : unfinished.count_above(stuck_after(ok));
  }

  void add(const Tally& other) {
    ok.add(other.ok);
    failed.add(other.failed);
    unfinished.add(other.unfinished);
    for (const auto& [reason, count] : other.errors) {
      errors[reason] += count;
    }
    replies.insert(other.replies.begin(), other.replies.end());
    streams.add(other.streams);
    in_setup += other.in_setup;
    stream_limit = std::max(stream_limit, other.stream_limit);
    body_bytes += other.body_bytes;
    resent += other.resent;
    held_back += other.held_back;
    generator_busy = std::max(generator_busy, other.generator_busy);
  }
};

}  // namespace eleventh::loadgen
