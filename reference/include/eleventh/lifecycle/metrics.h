// Prometheus metrics. Each part keeps its own numbers, and writes them only when somebody asks.
//
//   MetricsSource source([&](MetricsWriter& out) { out.gauge("carts_open", "Carts not yet paid.",
//   carts.size()); });
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "eleventh/threads/time.h"

namespace eleventh {

// Thread-safe, and never parks.
class DurationHistogram {
 public:
  void record(Duration duration);

 private:
  friend class MetricsWriter;
  static constexpr std::array kBounds{0.0001, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 30.0};

  std::array<std::atomic<uint64_t>, kBounds.size() + 1> counts_{};
  std::atomic<uint64_t> total_microseconds_ = 0;
};

// Samples with the same name and labels are added up.
class MetricsWriter {
 public:
  using Labels = std::vector<std::pair<std::string_view, std::string_view>>;

  void gauge(std::string_view name, std::string_view help, double value, const Labels& labels = {});
  void counter(std::string_view name, std::string_view help, double value, const Labels& labels = {});
  void histogram(std::string_view name, std::string_view help, const DurationHistogram& values,
                 Labels labels = {});
  std::string text() const;

 private:
  struct Family {
    std::string header;
    std::vector<std::pair<std::string, double>> samples;
    std::map<std::string, size_t> positions;
    void add(std::string series, const Labels& labels, double value);
  };
  Family& family(std::string_view name, std::string_view help, std::string_view type);

  std::map<std::string, Family> families_;
};

// Adds to metrics_text() while it exists. `write` may park, and must be safe to call from any thread.
class MetricsSource {
 public:
  explicit MetricsSource(std::function<void(MetricsWriter&)> write);
  ~MetricsSource();
  MetricsSource(const MetricsSource&) = delete;
  MetricsSource& operator=(const MetricsSource&) = delete;

 private:
  std::function<void(MetricsWriter&)> write_;
};

// All metrics, in Prometheus's text format. May park.
std::string metrics_text();

}  // namespace eleventh
