#include "eleventh/db/pool.h"

#include "db/open_transaction.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh {

using detail::Lease;
using detail::OpenTransaction;
using detail::PgConnection;

namespace {

template <class Statement>
Result run_alone(Lease& lease, const Statement& statement) {
  Result result = statement(lease.connection());
  if (lease.connection().in_transaction())
    throw std::logic_error("start a transaction with Pool::begin(), not SQL");
  return result;
}

void await_answer(detail::Rider& rider) {
  const CancelShield shield;  // The leader is using our parameters.
  rider.done.wait();
  if (rider.error) std::rethrow_exception(rider.error);
}

}  // namespace

Pool::Pool(PoolOptions options)
    : slots_(std::make_shared<detail::Slots>(std::move(options))),
      shutdown_entry_(slots_->options().shutdown, "database pool", [this] { close(); }) {}

Pool::~Pool() { close(); }

Result Pool::query_with(std::string_view sql, Parameters parameters) {
  const auto statement = [&](PgConnection& connection) { return connection.query(sql, parameters); };
  if (const auto transaction = OpenTransaction::current(*slots_)) return transaction->run(statement);

  detail::Rider rider{sql, parameters};
  if (Lease lease(*slots_, &rider); !rider.aboard) {
    const std::vector<detail::Rider*> convoy = lease.gather_convoy(rider);
    if (convoy.empty()) return run_alone(lease, statement);
    lease.connection().run_convoy(convoy);
  }
  await_answer(rider);
  if (rider.result) return std::move(*rider.result);
  Lease lease(*slots_);
  return run_alone(lease, statement);
}

void Pool::script(std::string_view sql) {
  const auto statement = [&](PgConnection& connection) { return connection.script(std::string(sql)); };
  if (const auto transaction = OpenTransaction::current(*slots_)) {
    transaction->run(statement);
  } else {
    Lease lease(*slots_);
    run_alone(lease, statement);
  }
}

Transaction Pool::begin() {
  auto outer = OpenTransaction::current(*slots_);
  return Transaction(outer ? std::move(outer) : OpenTransaction::begin(slots_, true));
}

bool Pool::in_transaction() const { return OpenTransaction::current(*slots_) != nullptr; }

void Pool::after_commit(Task task) {
  if (const auto transaction = OpenTransaction::current(*slots_))
    return transaction->after_commit(std::move(task));
  run_logged("a task after a commit", task);
}

Cursor Pool::cursor_with(std::string_view sql, Parameters parameters) {
  if (auto outer = OpenTransaction::current(*slots_)) return {std::move(outer), false, sql, parameters};
  return {OpenTransaction::begin(slots_, false), true, sql, parameters};
}

PoolStats Pool::stats() const { return slots_->stats(); }
const PoolOptions& Pool::options() const { return slots_->options(); }
void Pool::close() { slots_->close(); }

}  // namespace eleventh
