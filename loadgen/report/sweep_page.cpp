#include <fmt/format.h>

#include <array>

#include "loadgen/base/text.h"
#include "loadgen/report/pages.h"

namespace eleventh::loadgen {
namespace {

std::string headline_of(const SweepResult& result) {
  if (result.interrupted) {
    return "Interrupted before the knee was found.";
  }
  if (result.bottleneck == Bottleneck::kGenerator) {
    return fmt::format("No judgement: the generator's CPU was the limit, at {:.0f} requests a second.",
                       result.plateau->ok_per_second);
  }
  if (!result.cap) {
    return fmt::format("No knee found: throughput still grows at {}.",
                       count_of(static_cast<unsigned>(result.steps.back().users), "user"));
  }
  const std::string users = count_of(static_cast<unsigned>(*result.cap), "user");
  if (result.collapsed_at) {
    return fmt::format("Throughput peaks at about {}, and at {} nothing succeeds.", users,
                       *result.collapsed_at);
  }
  return fmt::format("Throughput stops growing at {}, at {:.0f} requests a second.", users,
                     result.plateau->ok_per_second);
}

std::string cause_of(const SweepResult& result) {
  const auto& cpu = result.plateau->cpu;
  const std::string use = cpu ? fmt::format("the server used {:.2f} cores and the machine was {:.0f}% busy",
                                            cpu->server_cores, 100 * cpu->machine_busy)
                              : "";
  if (result.collapsed_at) {
    return "A deadlock or a leak; try stall with --mode burst or repeat.";
  }
  switch (result.bottleneck) {
    case Bottleneck::kCap:
      return fmt::format(
          "A cap, not the server's CPU: {}. Requests wait for a pool, a worker, a lock, or "
          "another process that is full.",
          use);
    case Bottleneck::kServerCpu:
      return fmt::format("The server's CPU: {}. A larger pool or more threads will not help.", use);
    case Bottleneck::kGenerator:
      return "The server may be faster than this. Use run with -t, or several machines and merge.";
    default:
      return fmt::format("A cap and a saturated CPU look alike from here: {}.",
                         cpu ? use : "the server's process is not visible. Run the sweep on its machine");
  }
}

}  // namespace

std::string_view name_of(Bottleneck bottleneck) {
  constexpr std::array kNames{"none", "cap", "cpu", "generator", "unknown"};
  return kNames.at(static_cast<std::size_t>(bottleneck));
}

Page to_page(const SweepResult& result) {
  Page page{.subject = "sweep " + result.url,
            .headline = headline_of(result),
            .table = {{"users", "ok/s", "mean", "p99", "failed"}}};
  Chart throughput{"Requests a second", "users", {{"ok", Tone::kGood}}, true, result.cap};
  Chart latency{
      "Latency in ms", "users", {{"p50", Tone::kNeutral}, {"p99", Tone::kWarning}}, true, result.cap};
  for (const Step& step : result.steps) {
    const Histogram all = step.tally.all();
    page.table.push_back({std::to_string(step.users), fmt::format("{:.1f}", step.ok_per_second),
                          to_text(all.mean()), to_text(all.percentile(99)),
                          std::to_string(step.tally.failed.count)});
    throughput.lines[0].points.emplace_back(step.users, step.ok_per_second);
    latency.lines[0].points.emplace_back(step.users, to_ms(all.percentile(50)));
    latency.lines[1].points.emplace_back(step.users, to_ms(all.percentile(99)));
  }
  page.charts = {throughput, latency};
  if (result.plateau && !result.interrupted) {
    const double rate = result.plateau->ok_per_second;
    page.evidence = {
        {"Little's law", fmt::format("{:.1f} a second x {} each = {:.1f} being served at once", rate,
                                     to_text(result.service_time), rate * to_seconds(result.service_time))},
        {"likely cause", cause_of(result)}};
  }
  return page;
}

}  // namespace eleventh::loadgen
