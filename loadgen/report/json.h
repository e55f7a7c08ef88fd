#pragma once

#include <boost/json/object.hpp>
#include <string>

#include "loadgen/load/run.h"
#include "loadgen/report/render/page.h"

namespace eleventh::loadgen {

inline constexpr int kReportFormat = 1;

// The keys that every report starts with.
boost::json::object start_report(std::string_view command, std::string_view url);

// Null if it is empty.
boost::json::value percentiles_of(const Histogram& latency);

boost::json::object to_json(const RunResult& result);

// Read saved reports. They throw UsageError, naming the file and what is wrong with it.
boost::json::object read_report(const std::string& path);
RunResult read_run(const std::string& path);

struct Comparison {
  Page page;
  boost::json::object json;
};
Comparison compare_reports(const std::string& before_path, const std::string& after_path);

}  // namespace eleventh::loadgen
