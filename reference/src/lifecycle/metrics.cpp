#include "eleventh/lifecycle/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "eleventh/threads/log.h"
#include "eleventh/threads/mutex.h"
#include "eleventh/threads/runtime.h"

namespace eleventh {
namespace {

struct Sources {
  Mutex mutex;
  std::vector<const std::function<void(MetricsWriter&)>*> writers;
};

// Never destroyed: static parts remove themselves while the process exits.
Sources& sources() {
  static Sources& instance = *new Sources;
  return instance;
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char character : text) {
    if (special.contains(character)) result += '\\';
    result += character == '\n' ? 'n' : character;
  }
  return result;
}

std::string sample_text(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  return fmt::format("{}", value);
}

}  // namespace

void DurationHistogram::record(Duration duration) {
  const auto bucket = std::ranges::lower_bound(kBounds, to_seconds(duration)) - kBounds.begin();
  counts_[bucket].fetch_add(1, std::memory_order_relaxed);
  total_microseconds_.fetch_add(std::chrono::round<std::chrono::microseconds>(duration).count(),
                                std::memory_order_relaxed);
}

void MetricsWriter::Family::add(std::string series, const Labels& labels, double value) {
  char separator = '{';
  for (const auto& [name, text] : labels) {
    series += fmt::format("{}{}=\"{}\"", std::exchange(separator, ','), name, escaped(text, "\\\n\""));
  }
  if (!labels.empty()) series += '}';
  const auto [position, is_new] = positions.try_emplace(series, samples.size());
  if (is_new) samples.emplace_back(std::move(series), 0);
  samples[position->second].second += value;
}

MetricsWriter::Family& MetricsWriter::family(std::string_view name, std::string_view help,
                                             std::string_view type) {
  Family& found = families_[std::string(name)];
  found.header = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, escaped(help, "\\\n"), type);
  return found;
}

void MetricsWriter::gauge(std::string_view name, std::string_view help, double value, const Labels& labels) {
  family(name, help, "gauge").add(std::string(name), labels, value);
}

void MetricsWriter::counter(std::string_view name, std::string_view help, double value,
                            const Labels& labels) {
  family(name, help, "counter").add(std::string(name), labels, value);
}

void MetricsWriter::histogram(std::string_view name, std::string_view help, const DurationHistogram& values,
                              Labels labels) {
  Family& target = family(name, help, "histogram");
  const std::string prefix(name);
  double count = 0;
  for (size_t i = 0; i < values.counts_.size(); ++i) {
    count += static_cast<double>(values.counts_[i].load(std::memory_order_relaxed));
    const bool last = i == DurationHistogram::kBounds.size();
    const std::string bound = last ? "+Inf" : fmt::format("{}", DurationHistogram::kBounds[i]);
    labels.emplace_back("le", bound);
    target.add(prefix + "_bucket", labels, count);
    labels.pop_back();
  }
  target.add(prefix + "_sum", labels, static_cast<double>(values.total_microseconds_.load()) / 1e6);
  target.add(prefix + "_count", labels, count);
}

std::string MetricsWriter::text() const {
  std::string text;
  for (const auto& entry : families_) {
    text += entry.second.header;
    for (const auto& [series, value] : entry.second.samples)
      text += fmt::format("{} {}\n", series, sample_text(value));
  }
  return text;
}

MetricsSource::MetricsSource(std::function<void(MetricsWriter&)> write) : write_(std::move(write)) {
  const std::lock_guard lock(sources().mutex);
  sources().writers.push_back(&write_);
}

MetricsSource::~MetricsSource() {
  const std::lock_guard lock(sources().mutex);
  std::erase(sources().writers, &write_);
}

std::string metrics_text() {
  MetricsWriter out;
  out.counter("eleventh_log_dropped_total", "Log entries dropped because the output was too slow.",
              static_cast<double>(dropped_log_entries()));
  out.gauge("eleventh_carriers", "OS threads that run virtual threads.",
            static_cast<double>(Runtime::carriers()));
  out.gauge("eleventh_virtual_threads", "Virtual threads alive.",
            static_cast<double>(Runtime::live_threads()));
  const std::lock_guard lock(sources().mutex);
  for (const auto* write : sources().writers) run_logged("a source of metrics", [&] { (*write)(out); });
  return out.text();
}

}  // namespace eleventh
