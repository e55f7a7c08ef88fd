#include "db/pg_connection.h"

#include <boost/container/small_vector.hpp>

namespace eleventh::detail {
namespace {

auto texts_of(Parameters parameters) {
  boost::container::small_vector<const char*, 8> texts;
  for (const Parameter& parameter : parameters) texts.push_back(parameter.text());
  return texts;
}

}  // namespace

PgConnection::PgConnection(const PoolOptions& options, std::atomic<uint64_t>& schema_epoch)
    : PgWire(options), schema_epoch_(schema_epoch), prepared_in_epoch_(schema_epoch) {}

Result PgConnection::query(std::string_view sql, Parameters parameters) {
  if (const auto known = prepared_.find(sql);
      known != prepared_.end() && prepared_in_epoch_ == schema_epoch_) {
    try {
      return execute(known->second, parameters);
    } catch (const DatabaseError& error) {
      if (!is_stale_statement(error)) throw;
      ++schema_epoch_;
      if (in_transaction()) throw;
    }
  }
  if (options().prepared_statements == 0) return query_unprepared(std::string(sql), parameters);
  return execute(prepare(sql), parameters);
}

PgConnection::Prepared& PgConnection::prepare(std::string_view sql) {
  const bool start_over =
      prepared_.size() >= options().prepared_statements || prepared_in_epoch_ != schema_epoch_;
  if (start_over && !(in_transaction() && transaction_failed())) {
    prepared_in_epoch_ = schema_epoch_;
    prepared_.clear();
    script("deallocate all");
  }
  std::string text(sql);
  std::string name = "eleventh_" + std::to_string(++statements_named_);
  round_trip([&] { return PQsendPrepare(handle(), name.c_str(), text.c_str(), 0, nullptr); });
  return prepared_[std::move(text)] = {std::move(name)};
}

Result PgConnection::execute(Prepared& statement, Parameters parameters) {
  const Deadline started = Clock::now();
  try {
    Result result = round_trip([&] { return send_prepared(statement.name, parameters); });
    // Inserts, updates and deletes often wait for locks and for the disk, so they never earn a record.
    if (std::string_view(PQcmdStatus(result.native_handle())).starts_with("SELECT")) {
      statement.speed.note_trip(1, started, Clock::now());
    }
    return result;
  } catch (...) {
    if (statement.speed.is_quick()) statement.speed.note_trip(1, started, Clock::now());
    throw;
  }
}

int PgConnection::send_prepared(const std::string& name, Parameters parameters) {
  const auto texts = texts_of(parameters);
  return PQsendQueryPrepared(handle(), name.c_str(), static_cast<int>(texts.size()), texts.data(), nullptr,
                             nullptr, 0);
}

Result PgConnection::query_unprepared(const std::string& sql, Parameters parameters) {
  const auto texts = texts_of(parameters);
  return round_trip([&] {
    return PQsendQueryParams(handle(), sql.c_str(), static_cast<int>(texts.size()), nullptr, texts.data(),
                             nullptr, nullptr, 0);
  });
}

}  // namespace eleventh::detail
