#include <fmt/format.h>

#include <algorithm>

#include "loadgen/base/text.h"
#include "loadgen/report/pages.h"

namespace eleventh::loadgen {
namespace {

std::string to_rate(double per_second) {
  return fmt::format("{:.{}f}", per_second, per_second < 100 ? 1 : 0);
}

// A reply of one event, such as that of a unary gRPC call, is judged as any other request.
bool is_about_streams(const Tally& tally) {
  return tally.has_streams() && (tally.ok.count == 0 || tally.streams.events > tally.started());
}

std::string success_of(const RunResult& result) {
  const StreamTally& streams = result.tally.streams;
  if (!is_about_streams(result.tally)) {
    const Histogram all = result.tally.all();
    return fmt::format("{} requests a second succeeded; half of all took under {}, and 99% under {}.",
                       to_rate(result.ok_per_second()), to_text(all.percentile(50)),
                       to_text(all.percentile(99)));
  }
  std::string text = fmt::format("{} events a second came on {}.", to_rate(result.per_second(streams.events)),
                                 count_of(result.tally.started(), "stream"));
  const auto add = [&](const char* name, const Histogram& waits) {
    if (waits.count > 0) {
      text += fmt::format(" Half of the {} took under {}, and 99% under {}.", name,
                          to_text(waits.percentile(50)), to_text(waits.percentile(99)));
    }
  };
  add("first events", streams.first_event);
  add("gaps", streams.gap);
  return text;
}

std::string headline_of(const RunResult& result) {
  const Tally& tally = result.tally;
  if (!tally.has_success()) {
    return fmt::format("Nothing succeeded in {:.1f} s: {} failed and {} never finished.", result.seconds,
                       count_of(tally.failed.count, "request"), tally.unfinished.count);
  }
  std::string text = success_of(result);
  if (tally.failed.count > 0) {
    text += fmt::format(" {} of {} failed.", tally.failed.count, tally.started());
  }
  // Fewer than this do not reach the 99th percentile.
  if (tally.unfinished.count * 100 >= tally.started()) {
    text += fmt::format(" {} of {} were {} at the end.", tally.unfinished.count, tally.started(),
                        is_about_streams(tally) ? "still open" : "unfinished");
  }
  if (tally.stuck() > 0) {
    text += fmt::format(" {} got stuck, for up to {}.", tally.stuck(), to_text(tally.unfinished.max));
  }
  return text;
}

std::vector<Row> evidence_of(const RunResult& result) {
  const std::string connections =
      count_of(static_cast<std::uint64_t>(result.connections), result.http2 ? "HTTP/2 stream" : "connection");
  std::vector<Row> rows{
      {"load",
       fmt::format("{} for {:.1f} s, on {}{}",
                   result.rate > 0 ? fmt::format("{:g} a second over at most {}", result.rate, connections)
                                   : connections + " in a closed loop",
                   result.seconds, count_of(static_cast<std::uint64_t>(result.threads), "thread"),
                   result.runs > 1 ? fmt::format(" in {} runs", result.runs) : "")}};
  std::multimap<std::uint64_t, std::string, std::greater<>> commonest;
  for (const auto& [reason, count] : result.tally.errors) {
    commonest.emplace(count, reason);
  }
  constexpr std::size_t kMostRows = 6;
  for (const auto& [count, reason] : commonest) {
    if (rows.size() < kMostRows) {
      const auto reply = result.tally.replies.find(reason);
      const std::string quote =
          reply != result.tally.replies.end() ? " (the reply: " + reply->second + ')' : "";
      rows.push_back({rows.size() == 1 ? "errors" : "", fmt::format("{} x {}{}", count, reason, quote)});
    }
  }
  return rows;
}

std::vector<std::vector<std::string>> table_of(const Tally& tally) {
  std::vector<std::vector<std::string>> table{{"latency", "count", "p50", "p90", "p99", "p99.9", "max"}};
  const auto add = [&](const char* name, const Histogram& latency) {
    if (latency.count > 0) {
      auto& row = table.emplace_back(std::vector<std::string>{name, std::to_string(latency.count)});
      for (const double percent : {50.0, 90.0, 99.0, 99.9}) {
        row.push_back(to_text(latency.percentile(percent)));
      }
      row.push_back(to_text(latency.max));
    }
  };
  add("all", tally.all());
  add("ok", tally.ok);
  add("failed", tally.failed);
  add("unfinished", tally.unfinished);
  if (is_about_streams(tally)) {
    const StreamTally& streams = tally.streams;
    add("first event", streams.first_event);
    add("gap", streams.gap);
    if (streams.mean_gap.count > 0) {
      auto& row = table.emplace_back(
          std::vector<std::string>{"events a second", std::to_string(streams.mean_gap.count)});
      for (const double percent : {50.0, 90.0, 99.0, 99.9, 100.0}) {
        row.push_back(to_rate(streams.event_rate(percent)));
      }
    }
  }
  return table;
}

// Under a planned rate that is too high, the queue grows for as long as the run lasts.
bool falls_behind(const RunResult& result) {
  const std::vector<Point>& series = result.series;
  return result.rate > 0 && series.size() >= 3 && series.front().ok > 0 &&
         !result.tally.generator_saturated() && series.back().p50 > 2 * series.front().p50 + 50ms &&
         std::ranges::is_sorted(series, {}, &Point::p50);
}

std::vector<Row> notes_of(const RunResult& result) {
  const Tally& tally = result.tally;
  std::vector<Row> notes;
  const auto note = [&](bool applies, const std::string& text) {
    if (applies) {
      notes.push_back({"note", text});
    }
  };
  note(result.interrupted, "Interrupted; these figures cover the time until then.");
  note(tally.generator_saturated(),
       fmt::format("The generator was busy {:.0f}% of the time, so the server may be faster than this. Add "
                   "threads with -t, or machines.",
                   100 * tally.generator_busy));
  note(falls_behind(result),
       "Latency kept growing, so the server cannot sustain this rate; sweep finds what it can.");
  note(tally.held_back > 0,
       fmt::format("{} planned requests found every connection busy, and their wait counts as latency. If "
                   "real clients would open more, raise -c.",
                   tally.held_back));
  note(tally.resent > 0,
       fmt::format("{} requests were sent again, as the server closed their connection without a reply.",
                   tally.resent));
  note(tally.stream_limit > 0,
       fmt::format("The server allows {0} streams on an HTTP/2 connection, and requests waited for one. To "
                   "open more connections, add --streams {0}.",
                   tally.stream_limit));
  note(tally.in_setup > 0,
       fmt::format("{} of the unfinished had not got past the scenario's setup.", tally.in_setup));
  note(tally.stuck() > 0 || (!tally.has_success() && tally.unfinished.count > 0),
       "Requests that stay silent point to a stall, which the stall command examines.");
  return notes;
}

std::vector<Chart> charts_of(const RunResult& result) {
  Chart throughput{"Requests a second", "seconds", {{"ok", Tone::kGood}, {"failed", Tone::kBad}}};
  Chart events{"Events a second", "seconds", {{"events", Tone::kGood}}};
  Chart latency{"Latency in ms", "seconds", {{"p50", Tone::kNeutral}, {"p99", Tone::kWarning}}};
  for (const Point& point : result.series) {
    const double end = static_cast<double>(point.second) + point.length;
    if (point.length > 0.05) {
      events.lines[0].points.emplace_back(end, static_cast<double>(point.events) / point.length);
      throughput.lines[0].points.emplace_back(end, static_cast<double>(point.ok) / point.length);
      throughput.lines[1].points.emplace_back(end, static_cast<double>(point.failed) / point.length);
    }
    if (point.ok + point.failed > 0) {
      latency.lines[0].points.emplace_back(end, to_ms(point.p50));
      latency.lines[1].points.emplace_back(end, to_ms(point.p99));
    }
  }
  if (!is_about_streams(result.tally)) {
    return {throughput, latency};
  }
  return result.tally.ok.count + result.tally.failed.count > 0 ? std::vector{events, throughput, latency}
                                                               : std::vector{events};
}

}  // namespace

Page to_page(const RunResult& result) {
  const Tally& tally = result.tally;
  const Tone tone =
      tally.failed.count + tally.stuck() > 0 || falls_behind(result) ? Tone::kWarning : Tone::kGood;
  return {.subject = "run " + result.url,
          .headline = headline_of(result),
          .tone = tally.has_success() ? tone : Tone::kBad,
          .evidence = evidence_of(result),
          .table = table_of(tally),
          .advice = notes_of(result),
          .charts = charts_of(result)};
}

}  // namespace eleventh::loadgen
