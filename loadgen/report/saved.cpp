// Reads reports back. Every format that was ever written must keep opening here.

#include <fmt/format.h>

#include <boost/json/array.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>
#include <stdexcept>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/report/json.h"

namespace eleventh::loadgen {
namespace {

namespace json = boost::json;

// A saved number, which must lie between zero and `most`.
template <typename Number>
Number number(const json::value& value, double most = 1e15) {
  if (const auto amount = value.to_number<double>(); amount < 0 || amount > most) {
    throw std::out_of_range("a number is out of range");
  }
  return value.to_number<Number>();
}

Duration millis(const json::value& value) { return from_seconds(number<double>(value, 1e12) / 1000); }

Histogram histogram_from(const json::value& saved) {
  Histogram latency{.sum_ms = number<double>(saved.at("sum_ms"), 1e24),
                    .max = Duration(number<std::int64_t>(saved.at("max_ns"), 1e18))};
  for (const json::value& entry : saved.at("buckets").as_array()) {
    const auto bucket = number<std::size_t>(entry.at(0), Histogram::kMostBuckets - 1);
    const auto count = number<std::uint64_t>(entry.at(1));
    latency.buckets.resize(std::max(latency.buckets.size(), bucket + 1));
    latency.buckets[bucket] += count;
    latency.count += count;
  }
  if (latency.sum_ms > 1.01 * to_ms(latency.max) * static_cast<double>(latency.count)) {
    throw std::out_of_range("a sum is out of range");
  }
  return latency;
}

// Null for a key that the release which wrote the report did not have.
const json::value* optional_key(const json::object& saved, std::string_view key) {
  const json::value* found = saved.if_contains(key);
  return found != nullptr && !found->is_null() ? found : nullptr;
}

template <typename Number>
Number optional_number(const json::object& saved, std::string_view key) {
  const json::value* found = optional_key(saved, key);
  return found != nullptr ? number<Number>(*found) : 0;
}

StreamTally streams_from(const json::object& report) {
  StreamTally streams{.stuck = optional_number<std::uint64_t>(report, "stuck")};
  if (const json::value* saved = optional_key(report, "streams")) {
    const json::value& histograms = saved->at("histograms");
    streams.first_event = histogram_from(histograms.at("first_event"));
    streams.gap = histogram_from(histograms.at("gap"));
    streams.mean_gap = histogram_from(histograms.at("mean_gap"));
    streams.lasting = number<std::uint64_t>(saved->at("lasting"));
    streams.events = number<std::uint64_t>(saved->at("events"));
  }
  return streams;
}

RunResult run_from(const json::object& report) {
  const json::value& histograms = report.at("histograms");
  RunResult run{.url = std::string(report.at("url").as_string()),
                .connections = number<std::int64_t>(report.at("connections")),
                .threads = number<std::int64_t>(report.at("threads")),
                .runs = number<std::int64_t>(report.at("runs")),
                .http2 = optional_key(report, "http2") != nullptr && report.at("http2").as_bool(),
                .rate = report.at("rate").is_null() ? 0 : number<double>(report.at("rate")),
                .started_at = number<double>(report.at("started_at")),
                .seconds = number<double>(report.at("seconds")),
                .interrupted = report.at("interrupted").as_bool(),
                .tally = {.ok = histogram_from(histograms.at("ok")),
                          .failed = histogram_from(histograms.at("failed")),
                          .unfinished = histogram_from(histograms.at("unfinished")),
                          .streams = streams_from(report),
                          .in_setup = optional_number<std::uint64_t>(report, "in_setup"),
                          .stream_limit = optional_number<std::uint32_t>(report, "stream_limit"),
                          .body_bytes = report.at("body_bytes").to_number<std::uint64_t>(),
                          .resent = number<std::uint64_t>(report.at("resent")),
                          .held_back = number<std::uint64_t>(report.at("held_back")),
                          .generator_busy = number<double>(report.at("generator_busy"), 1)}};
  for (const auto& error : report.at("errors").as_object()) {
    run.tally.errors[std::string(error.key())] = number<std::uint64_t>(error.value());
  }
  if (const json::value* replies = optional_key(report, "replies")) {
    for (const auto& reply : replies->as_object()) {
      run.tally.replies[std::string(reply.key())] = std::string(reply.value().as_string());
    }
  }
  for (const json::value& point : report.at("series").as_array()) {
    run.series.push_back({number<std::int64_t>(point.at("second")), number<double>(point.at("seconds")),
                          number<std::uint64_t>(point.at("ok")), number<std::uint64_t>(point.at("failed")),
                          millis(point.at("p50_ms")), millis(point.at("p99_ms")), millis(point.at("max_ms")),
                          optional_number<std::uint64_t>(point.as_object(), "events")});
  }
  return run;
}

}  // namespace

json::object read_report(const std::string& path) {
  boost::system::error_code error;
  json::value saved = json::parse(read_text(path), error);
  if (error) {
    throw UsageError(fmt::format("{} is not JSON: {}", path, error.message()));
  }
  json::object* report = saved.if_object();
  if (report == nullptr || !(*report)["command"].is_string() || !(*report)["format"].is_number()) {
    throw UsageError(fmt::format("{} is not a report; make one with --json FILE", path));
  }
  if (report->at("format").to_number<double>() != kReportFormat) {
    throw UsageError(fmt::format("{} has a format that this release cannot read; use a newer one", path));
  }
  if (report->contains("error")) {
    throw UsageError(fmt::format("{} holds no result: that test could not be run", path));
  }
  return std::move(*report);
}

RunResult read_run(const std::string& path) {
  const json::object report = read_report(path);
  if (report.at("command") != "run") {
    throw UsageError(fmt::format("{} is not from run, and only runs can be merged", path));
  }
  try {
    return run_from(report);
  } catch (const std::exception&) {
    throw UsageError(fmt::format("{} is damaged: a field is missing, or has the wrong type or range", path));
  }
}

}  // namespace eleventh::loadgen
