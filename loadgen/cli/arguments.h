#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loadgen/cli/cap_arguments.h"
#include "loadgen/load/run.h"

namespace eleventh::loadgen {

enum ExitStatus : int { kPassed = 0, kFinding = 1, kWrongUsage = 2, kNoJudgement = 3 };

// The request, as typed.
struct RequestArguments {
  std::string url;
  std::string curl;
  std::string method;
  std::vector<std::string> headers;
  std::vector<std::string> cookies;
  std::optional<std::string> data;
  std::string values_file;
  std::string ca_file;
  bool insecure = false;
  std::string scenario;
  std::vector<std::string> settings;
  std::string expect;
  std::string grpc_file;
  bool http2 = false;
  int streams = 0;
};

// If any is set, they alone decide between kPassed and kFinding.
struct Expectations {
  std::optional<Duration> max_p50;
  std::optional<Duration> max_p99;
  std::optional<Duration> max_latency;
  std::optional<double> min_rate;
  std::optional<double> max_error_percent;
  std::optional<Duration> max_first_event_p50;
  std::optional<Duration> max_first_event_p99;
  std::optional<Duration> max_gap_p50;
  std::optional<Duration> max_gap_p99;
  std::optional<Duration> max_gap;
  std::optional<double> min_event_rate_p50;
  std::optional<double> min_event_rate_p99;
};

struct Arguments {
  std::string command;
  RequestArguments request;
  CapArguments cap;
  RunOptions run;
  Expectations expect;
  std::vector<std::string> files;
  std::string json_path;
  std::string html_path;
  bool quiet = false;
};

// Nothing if it has printed the help or the version. Throws UsageError.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

// Reads the files that the arguments name. Throws UsageError.
Scenario build_scenario(const RequestArguments& arguments);

// For --probe and --control. `typed` is a path or a URL, which gets `main`'s login and headers, or a
// request in full: a curl command, or @FILE with one or with a scenario. Throws UsageError.
Scenario build_side_scenario(const Scenario& main, const std::string& typed);

ExitStatus run_command(Arguments arguments);

}  // namespace eleventh::loadgen
