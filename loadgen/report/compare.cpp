#include <fmt/format.h>

#include <array>
#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <cmath>

#include "loadgen/base/errors.h"
#include "loadgen/report/json.h"

namespace eleventh::loadgen {
namespace {

namespace json = boost::json;

struct Metric {
  std::string_view command;
  const char* pointer;
  const char* name;
};

constexpr auto kMetrics = std::to_array<Metric>({
    {"stall", "/mode", "mode"},
    {"stall", "/verdict", "verdict"},
    {"stall", "/cap", "cap"},
    {"stall", "/limit/kind", "ran out"},
    {"stall", "/reached", "reached"},
    {"stall", "/recovers", "recovers"},
    {"stall", "/scope", "scope"},
    {"stall", "/baseline/ms", "baseline, ms"},
    {"run", "/ok_per_s", "ok a second"},
    {"run", "/latency_ms/p50", "p50, ms"},
    {"run", "/latency_ms/p99", "p99, ms"},
    {"run", "/latency_ms/max", "max, ms"},
    {"run", "/streams/events_per_s", "events a second"},
    {"run", "/streams/first_event_ms/p50", "first event p50, ms"},
    {"run", "/streams/first_event_ms/p99", "first event p99, ms"},
    {"run", "/streams/gap_ms/p50", "gap p50, ms"},
    {"run", "/streams/gap_ms/p99", "gap p99, ms"},
    {"run", "/streams/event_rate/p50", "a stream's events a second, p50"},
    {"run", "/streams/event_rate/p99", "a stream's events a second, p99"},
    {"run", "/ok", "ok"},
    {"run", "/failed", "failed"},
    {"run", "/unfinished", "unfinished"},
    {"run", "/connections", "connections"},
    {"run", "/rate", "planned rate"},
    {"run", "/seconds", "seconds"},
    {"sweep", "/cap", "cap"},
    {"sweep", "/bottleneck", "bottleneck"},
    {"sweep", "/ok_per_s", "ok a second"},
    {"sweep", "/service_ms", "service time, ms"},
});

json::value find(const json::value& report, const char* pointer) {
  boost::system::error_code missing;
  const json::value* found = report.find_pointer(pointer, missing);
  return found != nullptr && found->is_primitive() ? *found : json::value();
}

std::string text_of(const json::value& value) {
  if (value.is_number()) {
    const auto number = value.to_number<double>();
    return number >= 100 ? fmt::format("{:.0f}", number) : fmt::format("{:.3g}", number);
  }
  if (value.is_bool()) {
    return value.get_bool() ? "yes" : "no";
  }
  return value.is_string() ? std::string(value.get_string()) : "none";
}

// The report of `check` is that of the `stall` which decided it.
std::string kind_of(const json::value& report) {
  const std::string command = text_of(report.at("command"));
  return command == "check" ? "stall" : command;
}

std::string change_of(const json::value& before, const json::value& after) {
  if (!before.is_number() || !after.is_number() || before.to_number<double>() <= 0) {
    return "";
  }
  const double ratio = after.to_number<double>() / before.to_number<double>();
  return ratio >= 2 ? fmt::format("{:.1f}x", ratio) : fmt::format("{:+.0f}%", 100 * (ratio - 1));
}

std::string headline_of(const json::value& before, const json::value& after, std::string_view command) {
  const auto movement = [&](const char* pointer) {
    const std::string from = text_of(find(before, pointer));
    const std::string to = text_of(find(after, pointer));
    return from == to ? "stayed at " + from : fmt::format("went from {} to {}", from, to);
  };
  if (command == "run" && !find(after, "/streams/gap_ms/p99").is_null()) {
    return fmt::format("Events {} a second, the first event's p99 {} ms, and the gaps' p99 {} ms.",
                       movement("/streams/events_per_s"), movement("/streams/first_event_ms/p99"),
                       movement("/streams/gap_ms/p99"));
  }
  if (command == "run") {
    return fmt::format("Throughput {} a second, and p99 {} ms.", movement("/ok_per_s"),
                       movement("/latency_ms/p99"));
  }
  return command == "stall"
             ? fmt::format("The cap {}, and the verdict {}.", movement("/cap"), movement("/verdict"))
             : fmt::format("The knee {}, and the bottleneck {}.", movement("/cap"), movement("/bottleneck"));
}

}  // namespace

Comparison compare_reports(const std::string& before_path, const std::string& after_path) {
  const json::value before = read_report(before_path);
  const json::value after = read_report(after_path);
  const std::string command = kind_of(before);
  if (kind_of(after) != command || (command != "stall" && command != "run" && command != "sweep")) {
    throw UsageError(fmt::format(
        "cannot compare a {} report with a {} report; both must be from check or stall, run, or sweep",
        command, text_of(after.at("command"))));
  }
  const auto origin = [](const std::string& path, const json::value& report) {
    return fmt::format("{}: {}", path, text_of(find(report, "/url")));
  };
  Comparison comparison{
      {.subject = "compare " + command,
       .headline = headline_of(before, after, command),
       .evidence = {{"before", origin(before_path, before)}, {"after", origin(after_path, after)}},
       .table = {{"", "before", "after", "change"}}},
      start_report("compare", text_of(find(after, "/url")))};
  json::object& metrics = comparison.json["metrics"].emplace_object();
  for (const Metric& metric : kMetrics) {
    const json::value from = find(before, metric.pointer);
    const json::value to = find(after, metric.pointer);
    if (metric.command == command && !(from.is_null() && to.is_null())) {
      comparison.page.table.push_back({metric.name, text_of(from), text_of(to), change_of(from, to)});
      metrics[metric.pointer + 1] = json::object{{"before", from}, {"after", to}};
    }
  }
  return comparison;
}

}  // namespace eleventh::loadgen
