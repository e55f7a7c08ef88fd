#include "db/pg_connection.h"

#include <fcntl.h>
#include <poll.h>

#include <boost/container/small_vector.hpp>

#include "eleventh/threads/log.h"
#include "eleventh/threads/offload.h"
#include "eleventh/threads/this_thread.h"
#include "threads/abandonable.h"
#include "threads/thread.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;

constexpr const char* kWaitReason = "the database's answer";
constexpr Duration kCancelPatience = 2s;

std::string first_line(std::string_view message) {
  return std::string(message.substr(0, message.find('\n')));
}

// Blocks, in the name lookup and the login's hashing as well as on the network.
PGconn* connect(const PoolOptions& options) {
  // The URL, as dbname, overrides what stands before it. Keep-alives find a vanished server within a minute.
  const std::array keys{"connect_timeout",  "keepalives_idle",           "keepalives_interval",
                        "keepalives_count", "fallback_application_name", "dbname",
                        "application_name", "client_encoding",           static_cast<const char*>(nullptr)};
  const std::array values{
      "10", "30", "10", "3", "eleventh", options.url.c_str(), options.application_name.c_str(), "UTF8"};
  return PQconnectdbParams(keys.data(), values.data(), 1);
}

auto texts_of(Parameters parameters) {
  boost::container::small_vector<const char*, 8> texts;
  for (const Parameter& parameter : parameters) texts.push_back(parameter.text());
  return texts;
}

// libpq passes what the server says between statements on as notices, its last words too.
void note_farewell(void* broken, const PGresult* notice) {
  const char* severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
  const char* sqlstate = PQresultErrorField(notice, PG_DIAG_SQLSTATE);
  if (severity == nullptr || sqlstate == nullptr) return;
  if (severity == std::string_view("FATAL") || std::string_view(sqlstate).starts_with("57P"))
    *static_cast<bool*>(broken) = true;
}

[[noreturn]] void fail_timeout() {
  throw TimedOut("the database did not answer within the statement timeout; the statement may have run");
}

}  // namespace

void PgConnection::check_url(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  bool valid = parsed != nullptr;
  // An unescaped "@" or "/" in a password moves part of it into fields that libpq's errors repeat.
  for (const PQconninfoOption* option = parsed.get(); valid && option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    const std::string_view value = option->val != nullptr ? option->val : "";
    if (key == "port") valid = value.find_first_not_of("0123456789,") == std::string_view::npos;
    if (key == "host" || key == "dbname") valid = value.find('@', 1) == std::string_view::npos;
  }
  if (!valid) {
    throw std::invalid_argument(
        "the database URL is malformed; write postgresql://user:password@host:port/name, with special "
        "characters "
        "percent-encoded");
  }
}

PgConnection::PgConnection(const PoolOptions& options, std::atomic<uint64_t>& schema_epoch)
    : options_(options),
      handle_(offload([&] { return connect(options); }), PQfinish),
      schema_epoch_(schema_epoch),
      prepared_in_epoch_(schema_epoch) {
  if (PQstatus(handle_.get()) != CONNECTION_OK || PQsetnonblocking(handle_.get(), 1) != 0) {
    throw DatabaseUnavailable("cannot connect to the database: " + first_line(PQerrorMessage(handle_.get())));
  }
  PQsetNoticeReceiver(handle_.get(), note_farewell, &broken_);
  const int duplicate = fcntl(PQsocket(handle_.get()), F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) throw DatabaseUnavailable("cannot connect to the database: out of file descriptors");
  descriptor_.emplace(duplicate);
}

bool PgConnection::hung_up() {
  // libpq reports a killed connection as healthy until it has read the end, which follows the last message
  // late.
  pollfd readable{descriptor_->fd(), POLLIN, 0};
  while (!broken_ && poll(&readable, 1, 0) > 0) {
    PQconsumeInput(handle_.get());
    while (PGnotify* unwanted = PQnotifies(handle_.get())) PQfreemem(unwanted);  // Parses what was read.
    if (PQstatus(handle_.get()) != CONNECTION_OK) broken_ = true;
  }
  return broken_;
}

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
  if (options_.prepared_statements == 0) return query_unprepared(std::string(sql), parameters);
  return execute(prepare(sql), parameters);
}

PgConnection::Prepared& PgConnection::prepare(std::string_view sql) {
  const bool start_over =
      prepared_.size() >= options_.prepared_statements || prepared_in_epoch_ != schema_epoch_;
  if (start_over && !(in_transaction() && transaction_failed())) {
    prepared_in_epoch_ = schema_epoch_;
    prepared_.clear();
    script("deallocate all");
  }
  std::string text(sql);
  std::string name = "eleventh_" + std::to_string(++statements_named_);
  round_trip([&] { return PQsendPrepare(handle_.get(), name.c_str(), text.c_str(), 0, nullptr); });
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
  return PQsendQueryPrepared(handle_.get(), name.c_str(), static_cast<int>(texts.size()), texts.data(),
                             nullptr, nullptr, 0);
}

Deadline PgConnection::statement_deadline(Deadline start) const {
  return deadline_after(forever_if_zero(options_.statement_timeout), start);
}

Result PgConnection::query_unprepared(const std::string& sql, Parameters parameters) {
  const auto texts = texts_of(parameters);
  return round_trip([&] {
    return PQsendQueryParams(handle_.get(), sql.c_str(), static_cast<int>(texts.size()), nullptr,
                             texts.data(), nullptr, nullptr, 0);
  });
}

Result PgConnection::script(const std::string& sql) {
  return round_trip([&] { return PQsendQuery(handle_.get(), sql.c_str()); });
}

template <class Send>
Result PgConnection::round_trip(const Send& send) {
  start(send);
  return finish();
}

void PgConnection::send_ahead(const std::string& sql) {
  start([&] { return PQsendQuery(handle_.get(), sql.c_str()); });
  ahead_ = true;
}

template <class Send>
void PgConnection::start(const Send& send) {
  if (std::exchange(ahead_, false)) abandon_statement();
  if (broken_) throw DatabaseUnavailable("the connection to the database was lost");
  this_thread::check_cancelled();
  if (send() == 0) {
    if (PQstatus(handle_.get()) != CONNECTION_OK) fail_lost();
    throw DatabaseError(first_line(PQerrorMessage(handle_.get())));
  }
}

Result PgConnection::finish() {
  ahead_ = false;
  const Deadline deadline = statement_deadline(Clock::now());
  OwnedResult answer(nullptr, PQclear);
  try {
    flush(deadline);
    answer = read_results(deadline);
  } catch (const TimedOut& timeout) {
    abandon_statement();
    throw DatabaseUnavailable(timeout.what());
  } catch (...) {
    abandon_statement();
    throw;
  }
  return checked(std::move(answer));
}

Result PgConnection::checked(OwnedResult answer) {
  const PGresult* last = answer.get();
  if (PQresultStatus(last) != PGRES_FATAL_ERROR) return Result(answer.release());
  // Only the primary message: the detail repeats the values of rows.
  const char* message = PQresultErrorField(last, PG_DIAG_MESSAGE_PRIMARY);
  const char* sqlstate = PQresultErrorField(last, PG_DIAG_SQLSTATE);
  if (message == nullptr || sqlstate == nullptr) fail_lost();
  throw DatabaseError(message, sqlstate);
}

void PgConnection::flush(Deadline deadline) {
  for (int unsent = 0; (unsent = PQflush(handle_.get())) != 0;) {
    // The server may not read on until we have read what it has to say.
    if (unsent < 0 || PQconsumeInput(handle_.get()) == 0) fail_lost();
    const Descriptor::Watch readable(*descriptor_, Ready::read);
    const Descriptor::Watch writable(*descriptor_, Ready::write);
    Thread::current().park("the database to read", deadline);
    this_thread::check_cancelled();
    if (Clock::now() >= deadline) fail_timeout();
  }
}

PgConnection::OwnedResult PgConnection::next_result(Deadline deadline) {
  while (PQisBusy(handle_.get()) != 0) {
    // TLS can hold decrypted bytes that the socket no longer signals.
    if (PQsslInUse(handle_.get()) != 0 && PQconsumeInput(handle_.get()) != 0 && PQisBusy(handle_.get()) == 0)
      break;
    if (!descriptor_->wait(Ready::read, kWaitReason, deadline)) fail_timeout();
    if (PQconsumeInput(handle_.get()) == 0) fail_lost();
  }
  if (PQstatus(handle_.get()) != CONNECTION_OK) fail_lost();
  return {PQgetResult(handle_.get()), PQclear};
}

// Returns the last.
PgConnection::OwnedResult PgConnection::read_results(Deadline deadline) {
  OwnedResult last(nullptr, PQclear);
  while (OwnedResult next = next_result(deadline)) {
    const ExecStatusType status = PQresultStatus(next.get());
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
      broken_ = true;
      throw DatabaseError("COPY to or from the client is not supported");
    }
    last = std::move(next);
  }
  return last;
}

// PQcancel blocks without limit on a frozen server. The event is set only if the server has taken the
// request.
std::shared_ptr<Event> PgConnection::request_cancel() noexcept {
  auto delivered = std::make_shared<Event>();
  run_logged("cancelling a statement", [&] {
    start_abandonable(
        [delivered, request = std::shared_ptr<PGcancel>(PQgetCancel(handle_.get()), PQfreeCancel)] {
          std::array<char, 256> ignored{};
          if (PQcancel(request.get(), ignored.data(), ignored.size()) != 0) delivered->set();
        });
  });
  return delivered;
}

// Closing the connection would leave the statement running, and its backend counting against the database.
void PgConnection::abandon_statement() noexcept {
  if (broken_) return;
  const CancelShield shield;
  const Deadline deadline = deadline_after(kCancelPatience);
  try {
    // A cancel that arrived late would hit the next borrower's statement.
    if (!request_cancel()->wait_until(deadline)) fail_timeout();
    flush(deadline);
    read_results(deadline);
  } catch (const std::exception&) {
    broken_ = true;
  }
}

void PgConnection::fail_lost() {
  broken_ = true;
  throw DatabaseUnavailable("the connection to the database was lost, and the statement may have run: " +
                            first_line(PQerrorMessage(handle_.get())));
}

}  // namespace eleventh::detail
