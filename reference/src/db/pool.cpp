#include "eleventh/db/pool.h"

#include "db/notification_hub.h"
#include "db/open_transaction.h"
#include "db/session_state.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh {

using detail::Lease;
using detail::OpenTransaction;
using detail::PgConnection;

namespace {

void refuse_open_transaction(PgConnection& connection) {
  if (!connection.wire().broken() && connection.wire().in_transaction())
    throw std::logic_error("start a transaction with Pool::begin(), not SQL");
}

Result query_alone(Lease& lease, std::string_view sql, Parameters parameters) {
  Result result = lease.connection().query_alone(sql, parameters);
  refuse_open_transaction(lease.connection());
  return result;
}

void await_answer(detail::Rider& rider) {
  const CancelShield shield;  // The leader is using our parameters.
  rider.done.wait();
  if (rider.error) std::rethrow_exception(rider.error);
}

}  // namespace

Pool::Pool(PoolOptions options) : Pool(std::move(options), detail::Borrowers::anyone) {}

Pool::Pool(PoolOptions options, detail::Borrowers borrowers)
    : slots_(std::make_shared<detail::Slots>(std::move(options), borrowers)),
      notifications_(std::make_shared<detail::NotificationHub>(slots_->options())),
      shutdown_entry_(slots_->options().shutdown, "database pool", [this] { close(); }) {}

Pool::~Pool() { close(); }

Result Pool::query_with(std::string_view sql, Parameters parameters) {
  if (const auto transaction = OpenTransaction::current(*slots_))
    return transaction->run([&](PgConnection& connection) { return connection.query(sql, parameters); });

  detail::Rider rider{sql, parameters};
  if (Lease lease(*slots_, &rider); !rider.aboard) {
    const std::vector<detail::Rider*> convoy = lease.gather_convoy(rider);
    if (convoy.empty()) return query_alone(lease, sql, parameters);
    lease.connection().run_convoy(convoy);
  }
  await_answer(rider);
  if (rider.result) return std::move(*rider.result);
  Lease lease(*slots_);
  return query_alone(lease, sql, parameters);
}

void Pool::script(std::string_view sql) {
  if (const auto transaction = OpenTransaction::current(*slots_)) {
    transaction->run([&](PgConnection& connection) {
      detail::refuse_if_ends_transaction(detail::split_sql(sql));
      return connection.script(std::string(sql));
    });
  } else {
    Lease lease(*slots_);
    lease.connection().script_alone(sql);
    refuse_open_transaction(lease.connection());
  }
}

Transaction Pool::begin() {
  auto outer = OpenTransaction::current(*slots_);
  return Transaction(outer ? std::move(outer) : OpenTransaction::begin(slots_, true));
}

bool Pool::in_transaction() const { return OpenTransaction::encloses_caller(*slots_); }

void Pool::after_commit(Task task) {
  if (const auto transaction = OpenTransaction::current(*slots_))
    return transaction->after_commit(std::move(task));
  run_logged("a task after a commit", task);
}

Cursor Pool::cursor_with(std::string_view sql, Parameters parameters) {
  if (auto outer = OpenTransaction::current(*slots_)) return {std::move(outer), false, sql, parameters};
  return {OpenTransaction::begin(slots_, false), true, sql, parameters};
}

Subscription Pool::listen(std::string_view channel) { return notifications_->subscribe(channel); }

void Pool::notify(std::string_view channel, std::string_view payload) {
  query("select pg_catalog.pg_notify($1, $2)", channel, payload);
}

PoolStats Pool::stats() const { return slots_->stats(); }
const PoolOptions& Pool::options() const { return slots_->options(); }

void Pool::close() {
  slots_->close();
  notifications_->close();
}

}  // namespace eleventh
