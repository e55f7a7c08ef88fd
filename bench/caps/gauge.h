// Counts the callers that are inside a scope, and remembers the most there were at once.
#pragma once

#include <atomic>
#include <cstddef>

namespace eleventh::bench {

// Thread-safe.
class Gauge {
 public:
  class Inside {
   public:
    explicit Inside(Gauge& gauge) : gauge_(gauge) {
      const size_t now = ++gauge.inside_;
      for (size_t peak = gauge.peak_; now > peak && !gauge.peak_.compare_exchange_weak(peak, now);) {
      }
    }
    ~Inside() { --gauge_.inside_; }
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;

   private:
    Gauge& gauge_;
  };

  size_t peak() const { return peak_; }

 private:
  std::atomic<size_t> inside_ = 0;
  std::atomic<size_t> peak_ = 0;
};

}  // namespace eleventh::bench
