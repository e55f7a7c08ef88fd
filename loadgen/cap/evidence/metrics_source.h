#pragma once

#include <map>
#include <string>
#include <string_view>

#include "loadgen/cap/evidence/snapshot.h"
#include "loadgen/request/request.h"

namespace eleventh::loadgen::cap {

// The gauges in Prometheus' text format, and the series of no stated type, each under its name and labels.
std::map<std::string, double> parse_gauges(std::string_view text);

// Scrapes a Prometheus endpoint.
class MetricsSource final : public Source {
 public:
  // Throws NoJudgement if it gives no gauges.
  MetricsSource(Url url, Trust trust);

  void add_to(Snapshot& snapshot, const std::stop_token& stop) override;

 private:
  [[nodiscard]] std::string scrape() const;

  Url url_;
  Trust trust_;
};

}  // namespace eleventh::loadgen::cap
