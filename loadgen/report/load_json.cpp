#include <boost/json/array.hpp>
#include <boost/json/value.hpp>

#include "loadgen/report/json.h"
#include "loadgen/report/pages.h"

namespace eleventh::loadgen {
namespace {

namespace json = boost::json;

json::object buckets_of(const Histogram& latency) {
  json::array buckets;
  for (std::size_t i = 0; i < latency.buckets.size(); ++i) {
    if (latency.buckets[i] > 0) {
      buckets.push_back(json::array{i, latency.buckets[i]});
    }
  }
  return {{"sum_ms", latency.sum_ms}, {"max_ns", latency.max.count()}, {"buckets", std::move(buckets)}};
}

json::value streams_of(const RunResult& result) {
  const StreamTally& streams = result.tally.streams;
  if (!result.tally.has_streams()) {
    return nullptr;
  }
  json::value rates;
  if (streams.mean_gap.count > 0) {
    rates = json::object{{"p50", streams.event_rate(50)},
                         {"p90", streams.event_rate(90)},
                         {"p99", streams.event_rate(99)},
                         {"p999", streams.event_rate(99.9)},
                         {"min", streams.event_rate(100)}};
  }
  return json::object{{"events", streams.events},
                      {"lasting", streams.lasting},
                      {"events_per_s", result.per_second(streams.events)},
                      {"first_event_ms", percentiles_of(streams.first_event)},
                      {"gap_ms", percentiles_of(streams.gap)},
                      {"event_rate", std::move(rates)},
                      {"histograms", json::object{{"first_event", buckets_of(streams.first_event)},
                                                  {"gap", buckets_of(streams.gap)},
                                                  {"mean_gap", buckets_of(streams.mean_gap)}}}};
}

void add_tally(json::object& report, const Tally& tally, double ok_per_second) {
  report["started"] = tally.started();
  report["ok"] = tally.ok.count;
  report["failed"] = tally.failed.count;
  report["unfinished"] = tally.unfinished.count;
  report["ok_per_s"] = ok_per_second;
  report["latency_ms"] = percentiles_of(tally.all());
  report["generator_busy"] = tally.generator_busy;
}

}  // namespace

json::value percentiles_of(const Histogram& latency) {
  if (latency.count == 0) {
    return nullptr;
  }
  return json::object{{"mean", to_ms(latency.mean())},           {"p50", to_ms(latency.percentile(50))},
                      {"p90", to_ms(latency.percentile(90))},    {"p99", to_ms(latency.percentile(99))},
                      {"p999", to_ms(latency.percentile(99.9))}, {"max", to_ms(latency.max)}};
}

json::object start_report(std::string_view command, std::string_view url) {
  return {{"format", kReportFormat}, {"command", command}, {"url", url}, {"headline", nullptr}};
}

json::object to_json(const RunResult& result) {
  const Tally& tally = result.tally;
  json::object report = start_report("run", result.url);
  add_tally(report, tally, result.ok_per_second());
  report["latency_ms_by_outcome"] = json::object{{"ok", percentiles_of(tally.ok)},
                                                 {"failed", percentiles_of(tally.failed)},
                                                 {"unfinished", percentiles_of(tally.unfinished)}};
  json::object& errors = report["errors"].emplace_object();
  for (const auto& [reason, count] : tally.errors) {
    errors[reason] = count;
  }
  json::object& replies = report["replies"].emplace_object();
  for (const auto& [reason, reply] : tally.replies) {
    replies[reason] = reply;
  }
  report["streams"] = streams_of(result);
  report["in_setup"] = tally.in_setup;
  report["http2"] = result.http2;
  report["stream_limit"] = tally.stream_limit > 0 ? json::value(tally.stream_limit) : json::value();
  report["stuck"] = tally.stuck();
  report["resent"] = tally.resent;
  report["held_back"] = tally.held_back;
  report["body_bytes"] = tally.body_bytes;
  report["connections"] = result.connections;
  report["threads"] = result.threads;
  report["runs"] = result.runs;
  report["rate"] = result.rate > 0 ? json::value(result.rate) : json::value();
  report["started_at"] = result.started_at;
  report["seconds"] = result.seconds;
  report["interrupted"] = result.interrupted;
  json::array& series = report["series"].emplace_array();
  for (const Point& point : result.series) {
    series.push_back(json::object{{"second", point.second},
                                  {"seconds", point.length},
                                  {"ok", point.ok},
                                  {"failed", point.failed},
                                  {"events", point.events},
                                  {"p50_ms", to_ms(point.p50)},
                                  {"p99_ms", to_ms(point.p99)},
                                  {"max_ms", to_ms(point.max)}});
  }
  report["histograms"] = json::object{{"ok", buckets_of(tally.ok)},
                                      {"failed", buckets_of(tally.failed)},
                                      {"unfinished", buckets_of(tally.unfinished)}};
  return report;
}

}  // namespace eleventh::loadgen
