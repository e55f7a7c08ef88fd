#include "eleventh/jobs/queue.h"

#include "jobs/workforce.h"

namespace eleventh {
namespace {

QueueOptions checked(QueueOptions options) {
  constexpr Duration kZero{};
  if (options.stale_after <= kZero || options.poll_interval <= kZero)
    throw std::invalid_argument("a queue's stale_after and poll_interval must be above zero");
  if (options.retry_delay < kZero || options.max_retry_delay < kZero || options.drain_timeout < kZero)
    throw std::invalid_argument(
        "a queue's retry_delay, max_retry_delay and drain_timeout cannot be negative");
  return options;
}

double seconds_from_now(Duration delay) { return to_seconds(std::max(delay, Duration::zero())); }

}  // namespace

Queue::Queue(Pool& pool, QueueOptions options)
    : pool_(pool),
      workforce_(std::make_shared<detail::Workforce>(pool, checked(std::move(options)))),
      metrics_([this](MetricsWriter& out) { workforce_->write_metrics(out); }),
      shutdown_entry_(
          workforce_->options().shutdown, "queue", [this] { stop(); }, workforce_->options().drain_timeout) {
  detail::migrate_message_table(pool);
}

Queue::~Queue() { stop(); }

void Queue::handle(std::string type, Handler handler) {
  workforce_->handle(std::move(type), std::move(handler));
}
void Queue::start() { workforce_->start(); }
void Queue::stop() { workforce_->stop(); }

int64_t Queue::enqueue(std::string_view type, std::string_view payload, Duration delay) {
  const Result row = pool_.query(
      "insert into eleventh_messages (type, payload, due_at) "
      "values ($1, $2, statement_timestamp() + make_interval(secs => $3)) returning id",
      type, payload, seconds_from_now(delay));
  if (delay <= Duration::zero()) wake_after_commit(type);
  return row.one().get<int64_t>(0);
}

void Queue::enqueue_all(std::string_view type, const std::vector<std::string>& payloads, Duration delay) {
  pool_.query(
      "insert into eleventh_messages (type, payload, due_at) "
      "select $1, unnest($2::text[]), statement_timestamp() + make_interval(secs => $3)",
      type, payloads, seconds_from_now(delay));
  if (delay <= Duration::zero()) wake_after_commit(type);
}

void Queue::wake_after_commit(std::string_view type) {
  pool_.after_commit([workforce = std::weak_ptr(workforce_), type = std::string(type)] {
    if (const auto alive = workforce.lock()) alive->wake(type);
  });
}

QueueCounts Queue::counts(std::string_view type) {
  const Result row = pool_.query(
      "select count(due_at) - count(claim), count(claim), count(*) - count(due_at) "
      "from eleventh_messages where type = $1",
      type);
  const auto [waiting, running, dead] = row.one().as<size_t, size_t, size_t>();
  return {waiting, running, dead};
}

std::vector<DeadMessage> Queue::dead(std::string_view type, size_t limit, int64_t after_id) {
  std::vector<DeadMessage> found;
  for (const Row& row :
       pool_.query("select id, payload, attempts, coalesce(error, '') from eleventh_messages "
                   "where type = $1 and due_at is null and id > $2 order by id limit $3",
                   type, after_id, std::min<size_t>(limit, INT64_MAX))) {
    auto [id, payload, attempts, error] = row.as<int64_t, std::string, size_t, std::string>();
    found.push_back({{id, std::string(type), std::move(payload), attempts}, std::move(error)});
  }
  return found;
}

bool Queue::revive(int64_t id) {
  const Result revived = pool_.query(
      "update eleventh_messages set due_at = statement_timestamp(), attempts = 0 "
      "where id = $1 and due_at is null returning type",
      id);
  for (const Row& row : revived) wake_after_commit(row.get<std::string_view>(0));
  return !revived.empty();
}

bool Queue::discard(int64_t id) {
  return pool_.query("delete from eleventh_messages where id = $1 and due_at is null", id).affected() > 0;
}

}  // namespace eleventh
