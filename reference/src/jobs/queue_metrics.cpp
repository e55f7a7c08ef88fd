#include "jobs/workforce.h"

namespace eleventh::detail {

void Workforce::write_metrics(MetricsWriter& out) {
  std::unique_lock lock(mutex_);
  for (const auto& [type, crew] : crews_) {
    const MetricsWriter::Labels labels{{"type", type}};
    out.gauge("eleventh_queue_workers", "Messages that this process may run at once.",
              static_cast<double>(started_ && !stopping_ ? crew.size : 0), labels);
    out.gauge("eleventh_queue_workers_busy", "Messages that this process is running.",
              static_cast<double>(crew.busy), labels);
    for (const auto& [outcome, count] : {std::pair("done", crew.done), std::pair("failed", crew.failed)}) {
      out.counter("eleventh_queue_attempts_total", "Attempts that have ended in this process.",
                  static_cast<double>(count), {{"type", type}, {"outcome", outcome}});
    }
    out.histogram("eleventh_queue_attempt_seconds", "Time taken by an attempt.", crew.durations, labels);
  }
  lock.unlock();

  // The other metrics matter most when the database is away, so a scrape does not wait long for it.
  const std::lock_guard one_at_a_time(scraping_);
  if (counter_.finished()) counter_ = VirtualThread("queue metrics", [this] { count_messages(); });
  if (!counter_.join_for(std::chrono::seconds(2)) || !counted_) return;
  for (const Row& row : *counted_) {
    const auto [type, state, count] = row.as<std::string_view, std::string_view, double>();
    out.gauge("eleventh_queue_messages", "Messages in the database.", count,
              {{"type", type}, {"state", state}});
  }
}

void Workforce::count_messages() {
  try {
    counted_ = pool_->query(
        "select type, case when due_at is null then 'dead' when claim is null then 'waiting' else 'running' "
        "end, "
        "count(*) from eleventh_messages group by 1, 2");
  } catch (const DatabaseError&) {
    counted_.reset();
  }
}

}  // namespace eleventh::detail
