#include "eleventh/db/pool.h"

#include "db/open_transaction.h"
#include "eleventh/threads/log.h"

namespace eleventh {

using detail::OpenTransaction;
using detail::PgConnection;

Pool::Pool(PoolOptions options)
    : slots_(std::make_shared<detail::Slots>(std::move(options))),
      shutdown_entry_(slots_->options().shutdown, "database pool", [this] { close(); }) {}

Pool::~Pool() { close(); }

template <class Statement>
Result Pool::run(const Statement& statement) {
  if (const auto transaction = OpenTransaction::current(*slots_)) return transaction->run(statement);
  detail::Lease lease(*slots_);
  Result result = statement(lease.connection());
  if (lease.connection().in_transaction())
    throw std::logic_error("start a transaction with Pool::begin(), not SQL");
  return result;
}

Result Pool::query_with(std::string_view sql, Parameters parameters) {
  return run([&](PgConnection& connection) { return connection.query(sql, parameters); });
}

void Pool::script(std::string_view sql) {
  run([&](PgConnection& connection) { return connection.script(std::string(sql)); });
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
