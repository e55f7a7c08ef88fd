#include "loadgen/load/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/base/process.h"
#include "loadgen/client/trial.h"
#include "loadgen/load/driver.h"

namespace eleventh::loadgen {
namespace {

// Joins the threads' results. A second becomes a point once every thread has reported it.
class Collector {
 public:
  Collector(int threads, Progress& progress) : threads_(threads), progress_(&progress) {}

  void add_second(std::int64_t second, Duration length, const Tally& ended) {
    const std::scoped_lock lock(mutex_);
    Second& open = open_[second];
    open.tally.add(ended);
    open.length = std::max(open.length, length);
    if (++open.reports == threads_) {
      close_oldest();
    }
  }

  void add_total(const Tally& tally) {
    const std::scoped_lock lock(mutex_);
    total_.add(tally);
  }

  void fail(std::exception_ptr failure) {
    const std::scoped_lock lock(mutex_);
    failure_ = std::move(failure);
    stop = true;
  }

  // Call once the threads have ended.
  void finish(RunResult& result) {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    while (!open_.empty()) {
      close_oldest();
    }
    result.tally = std::move(total_);
    result.series = series_.points();
    for (const Point& point : result.series) {
      result.seconds += point.length;
    }
  }

  std::atomic<bool> stop = false;

 private:
  struct Second {
    Tally tally;
    Duration length{};
    int reports = 0;
  };

  void close_oldest() {
    const auto oldest = open_.extract(open_.begin());
    const Tally& tally = oldest.mapped().tally;
    const Histogram all = tally.all();
    series_.append({oldest.key(), to_seconds(oldest.mapped().length), tally.ok.count, tally.failed.count,
                    all.percentile(50), all.percentile(99), all.max, tally.streams.events});
    if (progress_->wants_status(Clock::now())) {
      progress_->status(fmt::format("  second {}: {} ok, {} failed, p99 {}", oldest.key() + 1, tally.ok.count,
                                    tally.failed.count, to_text(all.percentile(99))));
    }
  }

  int threads_;
  Progress* progress_;
  std::mutex mutex_;
  std::map<std::int64_t, Second> open_;
  Series series_;
  Tally total_;
  std::exception_ptr failure_;
};

// One user goes first. If they have not failed within a short time, the load will tell.
void send_trial(Client& client, const Url& url) {
  const UserId user = client.start({});
  const Instant deadline = client.now() + 2s;
  bool connected = false;
  for (bool done = false; !done && client.now() < deadline && !interrupted();) {
    for (const Observation& seen : client.wait(deadline)) {
      if (seen.kind == Observation::Kind::kFailure && !done && is_request_wrong(seen)) {
        throw NoJudgement(
            fmt::format("the trial request to {} failed: {}", url.masked(), describe_failure(seen)));
      }
      connected = connected || seen.kind == Observation::Kind::kConnected;
      done = done || seen.kind == Observation::Kind::kFailure ||
             (seen.measured && (seen.kind == Observation::Kind::kEnd ||
                                (seen.kind == Observation::Kind::kData && seen.stream)));
    }
  }
  client.stop(user);
  if (!connected && !interrupted()) {
    throw NoJudgement(fmt::format("cannot connect to {}: no answer", url.masked()));
  }
}

void check_not_past(std::chrono::system_clock::time_point start) {
  if (const Duration ago = std::chrono::system_clock::now() - start; ago > 1s) {
    throw UsageError(fmt::format("--start-at was {} ago; choose a later time, and check this machine's clock",
                                 to_text(ago)));
  }
}

void wait_for_start(std::chrono::system_clock::time_point start, Progress& progress) {
  progress.line("  waiting for --start-at");
  for (auto now = std::chrono::system_clock::now(); now < start && !interrupted();
       now = std::chrono::system_clock::now()) {
    std::this_thread::sleep_for(std::min<Duration>(start - now, 100ms));
  }
}

}  // namespace

RunResult run_load(const Scenario& scenario, const RunOptions& options, Progress& progress) {
  if (options.start_at) {
    check_not_past(*options.start_at);
  }
  const int threads = std::min(options.threads, options.connections);
  std::deque<NetworkClient> clients;
  while (std::cmp_less(clients.size(), threads)) {
    clients.emplace_back(std::vector{scenario});
  }
  send_trial(clients.front(), scenario.url);
  if (options.start_at) {
    wait_for_start(*options.start_at, progress);
  }
  const Instant start = Clock::now();
  RunResult result{
      .url = scenario.url.masked(),
      .connections = options.connections,
      .threads = threads,
      .http2 = scenario.http2,
      .rate = options.rate,
      .started_at = to_seconds(std::chrono::system_clock::now().time_since_epoch() + options.warmup)};

  Collector collector(threads, progress);
  const auto work = [&](int index) {
    const int before = static_cast<int>(std::int64_t{options.connections} * index / threads);
    const int upto = static_cast<int>(std::int64_t{options.connections} * (index + 1) / threads);
    const LoadShare share{.users = upto - before,
                          .first_user = before + 1,
                          .streams_per_connection = scenario.streams_per_connection,
                          .rate = options.rate / threads,
                          .start = start + from_seconds(options.rate > 0 ? index / options.rate : 0),
                          .measure_from = start + options.warmup,
                          .end = start + options.warmup + options.duration,
                          .timeout = options.timeout,
                          .stop = &collector.stop,
                          .on_second = std::bind_front(&Collector::add_second, &collector)};
    try {
      collector.add_total(drive_load(clients[static_cast<std::size_t>(index)], share));
    } catch (...) {
      collector.fail(std::current_exception());
    }
  };
  {
    std::vector<std::jthread> others;
    for (int index = 1; index < threads; ++index) {
      others.emplace_back(work, index);
    }
    work(0);
  }
  collector.finish(result);
  result.interrupted = interrupted();
  return result;
}

RunResult merge_runs(std::vector<RunResult> runs) {
  std::ranges::sort(runs, {}, &RunResult::started_at);
  RunResult merged{.url = runs.front().url, .runs = 0, .started_at = runs.front().started_at};
  std::vector<Point> points;
  double covered_until = 0;
  for (const RunResult& run : runs) {
    merged.url = run.url == merged.url ? run.url : "several URLs";
    merged.connections += run.connections;
    merged.threads += run.threads;
    merged.runs += run.runs;
    merged.http2 = merged.http2 || run.http2;
    merged.rate += run.rate;
    merged.interrupted = merged.interrupted || run.interrupted;
    merged.tally.add(run.tally);
    const double from = run.started_at - merged.started_at;
    merged.seconds += std::max(from + run.seconds - std::max(from, covered_until), 0.0);
    covered_until = std::max(covered_until, from + run.seconds);
    for (Point point : run.series) {
      point.second += std::llround(from);
      points.push_back(point);
    }
  }
  std::ranges::sort(points, {}, &Point::second);
  Series series;
  for (const Point& point : points) {
    series.append(point);
  }
  merged.series = series.points();
  return merged;
}

}  // namespace eleventh::loadgen
