#include "db/pg_wire.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "db/login.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/offload.h"
#include "eleventh/threads/this_thread.h"
#include "threads/abandonable.h"
#include "threads/thread.h"

namespace eleventh::detail {
namespace {

constexpr Duration kCancelPatience = std::chrono::seconds(2);
// Moving this much takes longer than a new login does.
constexpr size_t kHugeBuffer = 4UL << 20;
constexpr size_t kMostParameterBytes = 1UL << 30;
// Text that cannot be stored, such as a NUL, comes from a client.
constexpr std::string_view kNotInTheEncoding = "22021";
constexpr std::string_view kUntranslatable = "22P05";

std::string first_line(std::string_view message) {
  return std::string(message.substr(0, message.find('\n')));
}

std::string_view field(const PGresult* report, int code) {
  const char* text = PQresultErrorField(report, code);
  return text != nullptr ? text : "";
}

bool is_row(const OwnedResult& reply) { return PQresultStatus(reply.get()) == PGRES_SINGLE_TUPLE; }

[[noreturn]] void fail_timeout() {
  throw TimedOut("the database did not answer within the statement timeout; the statement may have run");
}

}  // namespace

void Replies::add(OwnedResult reply) {
  if (ok() && PQresultStatus(reply.get()) == PGRES_FATAL_ERROR) failed_at_ = replies_.size();
  replies_.push_back(std::move(reply));
}

// Only the primary message: the detail repeats the values of rows.
DatabaseError Replies::error() const {
  const PGresult* report = replies_.at(failed_at_).get();
  const std::string_view sqlstate = field(report, PG_DIAG_SQLSTATE);
  return DatabaseError(std::string(field(report, PG_DIAG_MESSAGE_PRIMARY)), std::string(sqlstate),
                       sqlstate == kNotInTheEncoding || sqlstate == kUntranslatable ? 400 : 500);
}

void Replies::check() const {
  if (!ok()) throw error();
}

PgWire::PgWire(const PoolOptions& options)
    : options_(options), handle_(offload([&] { return log_in(options); }), PQfinish) {
  if (PQstatus(handle()) != CONNECTION_OK || PQsetnonblocking(handle(), 1) != 0) {
    throw DatabaseUnavailable("cannot connect to the database: " + first_line(PQerrorMessage(handle())));
  }
  PQsetNoticeReceiver(handle(), on_notice, this);
  const int duplicate = fcntl(PQsocket(handle()), F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) throw DatabaseUnavailable("cannot connect to the database: out of file descriptors");
  descriptor_.emplace(duplicate);
}

// libpq passes what the server says between statements on as notices, its last words too.
void PgWire::on_notice(void* wire, const PGresult* notice) {
  PgWire& self = *static_cast<PgWire*>(wire);
  const std::string_view severity = field(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
  if (severity == "FATAL" || field(notice, PG_DIAG_SQLSTATE).starts_with("57P")) self.broken_ = true;
  if (severity != "WARNING") return;
  // A cancel ends the wait for a synchronous standby with success and a warning, which has no code of its
  // own.
  if (field(notice, PG_DIAG_SOURCE_FUNCTION) == "SyncRepWaitForLSN") self.commit_cut_short_ = true;
  const std::string_view activity = Thread::current().activity;
  log(LogLevel::warning, fmt::format("the database warns{}{}: {}", activity.empty() ? "" : " during ",
                                     activity, field(notice, PG_DIAG_MESSAGE_PRIMARY)));
}

bool PgWire::server_is_read_only() const {
  return std::ranges::any_of(std::array{"default_transaction_read_only", "in_hot_standby"},
                             [&](const char* name) {
                               const char* value = PQparameterStatus(handle(), name);
                               return value != nullptr && value == std::string_view("on");
                             });
}

bool PgWire::hung_up() {
  // libpq reports a killed connection as healthy until it has read the end, which follows the last message
  // late.
  pollfd readable{descriptor_->fd(), POLLIN, 0};
  while (!broken_ && poll(&readable, 1, 0) > 0) {
    PQconsumeInput(handle());
    while (take_notification()) {  // Parses what was read.
    }
    if (PQstatus(handle()) != CONNECTION_OK) broken_ = true;
  }
  return broken_;
}

void PgWire::await_input(Deadline deadline) {
  if (!broken_ && !tls_holds_input()) {
    const Descriptor::Watch readable(*descriptor_, Ready::read);
    Thread::current().park("a notification from the database", deadline);
  }
  this_thread::check_cancelled();
  if (broken_ || PQconsumeInput(handle()) == 0) {
    broken_ = true;
    throw DatabaseUnavailable("the connection to the database was lost");
  }
}

void PgWire::begin_command() {
  if (pipelining_ && !broken_) return;
  if (syncs_due_ > 0) abandon();
  if (broken_) throw DatabaseUnavailable("the connection to the database was lost");
  this_thread::check_cancelled();
  require_sent(PQenterPipelineMode(handle()));
  pipelining_ = true;
}

void PgWire::begin_lone_command() {
  begin_command();
  pipelining_ = false;
  require_sent(PQexitPipelineMode(handle()));
}

void PgWire::require_sent(int sent) {
  if (sent != 0) return;
  if (PQstatus(handle()) != CONNECTION_OK) fail_lost();
  broken_ = true;  // Earlier commands may be on their way.
  throw DatabaseError(first_line(PQerrorMessage(handle())));
}

void PgWire::lay_out(Parameters parameters) {
  values_.clear();
  sizes_.clear();
  formats_.clear();
  size_t size = 0;
  for (const Parameter& parameter : parameters) {
    values_.push_back(parameter.text());
    sizes_.push_back(static_cast<int>(parameter.size()));
    formats_.push_back(parameter.is_bytea() ? 1 : 0);
    size += parameter.size();
  }
  if (size > kHugeBuffer) has_huge_buffers_ = true;
  if (size <= kMostParameterBytes) return;
  broken_ = true;  // Earlier commands may be on their way.
  throw DatabaseError("the parameters are larger than the 1 GB that the server takes");
}

void PgWire::send(const char* sql, Parameters parameters) {
  begin_command();
  send_with(sql, parameters);
}

void PgWire::send_with(const char* sql, Parameters parameters) {
  lay_out(parameters);
  require_sent(PQsendQueryParams(handle(), sql, static_cast<int>(values_.size()), types_of(parameters).data(),
                                 values_.data(), sizes_.data(), formats_.data(), 0));
}

void PgWire::send_prepare(const std::string& name, const std::string& sql, const ParameterTypes& types) {
  begin_command();
  require_sent(
      PQsendPrepare(handle(), name.c_str(), sql.c_str(), static_cast<int>(types.size()), types.data()));
}

void PgWire::send_describe(const std::string& name) {
  begin_command();
  require_sent(PQsendDescribePrepared(handle(), name.c_str()));
}

void PgWire::send_prepared(const std::string& name, Parameters parameters) {
  begin_command();
  lay_out(parameters);
  require_sent(PQsendQueryPrepared(handle(), name.c_str(), static_cast<int>(values_.size()), values_.data(),
                                   sizes_.data(), formats_.data(), 0));
}

void PgWire::sync() {
  require_sent(PQpipelineSync(handle()));
  ++syncs_due_;
}

void PgWire::send_script(const std::string& sql) {
  begin_lone_command();
  require_sent(PQsendQuery(handle(), sql.c_str()));
  if (sql.size() > kHugeBuffer) has_huge_buffers_ = true;
  syncs_due_ = 1;
}

void PgWire::send_streamed(const char* sql, Parameters parameters) {
  begin_lone_command();
  send_with(sql, parameters);
  require_sent(PQsetSingleRowMode(handle()));
  syncs_due_ = 1;
}

void PgWire::cork(bool on) {
  const int value = on ? 1 : 0;
  setsockopt(descriptor_->fd(), IPPROTO_TCP, TCP_CORK, &value, sizeof value);
}

Deadline PgWire::statement_deadline() const {
  return deadline_after(forever_if_zero(options_.statement_timeout));
}

template <class Read>
auto PgWire::or_abandon(const Read& read) {
  try {
    return read();
  } catch (const TimedOut& timeout) {
    abandon();
    throw DatabaseUnavailable(timeout.what());
  } catch (...) {
    abandon();
    throw;
  }
}

Replies PgWire::receive() {
  commit_cut_short_ = false;
  return or_abandon([&] {
    const Deadline deadline = statement_deadline();
    flush(deadline);
    Replies replies = read_through_sync(deadline);
    if (!commit_cut_short_) return replies;
    throw CommitUnknown("the wait for a synchronous standby was cancelled, so only the primary has it");
  });
}

OwnedResult PgWire::receive_row() {
  return or_abandon([&]() -> OwnedResult {
    // Most rows have arrived already, and the clock would cost a fifth of their time.
    const bool must_wait = PQisBusy(handle()) != 0;
    const Deadline deadline = must_wait ? statement_deadline() : kNever;
    if (must_wait) flush(deadline);
    OwnedResult reply = next_result(deadline);
    inspect(reply.get());
    if (is_row(reply)) return reply;
    Replies replies;
    replies.add(std::move(reply));
    read_through_sync(statement_deadline(), std::move(replies)).check();
    return {nullptr, PQclear};
  });
}

void PgWire::flush(Deadline deadline) {
  for (int unsent = 0; (unsent = PQflush(handle())) != 0;) {
    // The server may not read on until we have read what it has to say.
    if (unsent < 0 || PQconsumeInput(handle()) == 0) fail_lost();
    const Descriptor::Watch readable(*descriptor_, Ready::read);
    const Descriptor::Watch writable(*descriptor_, Ready::write);
    Thread::current().park("the database to read", deadline);
    this_thread::check_cancelled();
    if (Clock::now() >= deadline) fail_timeout();
  }
}

// Decrypted bytes that did not fit libpq's buffer, and that the socket no longer signals.
bool PgWire::tls_holds_input() const {
  const auto* tls = static_cast<const SSL*>(PQsslStruct(handle(), "OpenSSL"));
  return tls != nullptr && SSL_pending(tls) > 0;
}

OwnedResult PgWire::next_result(Deadline deadline) {
  while (PQisBusy(handle()) != 0) {
    if (!tls_holds_input() && !descriptor_->wait(Ready::read, "the database's answer", deadline))
      fail_timeout();
    if (PQconsumeInput(handle()) == 0) fail_lost();
  }
  if (PQstatus(handle()) != CONNECTION_OK) fail_lost();
  return {PQgetResult(handle()), PQclear};
}

void PgWire::inspect(const PGresult* reply) {
  const ExecStatusType status = PQresultStatus(reply);
  if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
    broken_ = true;
    throw DatabaseError("COPY to or from the client is not supported");
  }
  if (status == PGRES_FATAL_ERROR && field(reply, PG_DIAG_SQLSTATE).empty()) fail_lost();
  if (PQresultMemorySize(reply) > kHugeBuffer) has_huge_buffers_ = true;
}

// In a pipeline a null follows each command's reply. Outside one it follows the last. The rows of a stream
// that has been abandoned are dropped.
Replies PgWire::read_through_sync(Deadline deadline, Replies replies) {
  for (bool after_null = false;;) {
    OwnedResult reply = next_result(deadline);
    if (!reply && !pipelining_) break;
    if (std::exchange(after_null, !reply) && !reply) fail_lost();
    if (!reply) continue;
    if (PQresultStatus(reply.get()) == PGRES_PIPELINE_SYNC) break;
    inspect(reply.get());
    if (!is_row(reply)) replies.add(std::move(reply));
  }
  if (--syncs_due_ == 0 && std::exchange(pipelining_, false)) require_sent(PQexitPipelineMode(handle()));
  return replies;
}

// A short stream has arrived whole, and then there is nothing to cancel.
void PgWire::drop_rows_received() noexcept {
  while (syncs_due_ > 0 && PQisBusy(handle()) == 0) {
    const OwnedResult reply(PQgetResult(handle()), PQclear);
    if (!reply) syncs_due_ = 0;
    if (!is_row(reply) && PQresultStatus(reply.get()) != PGRES_TUPLES_OK) return;
  }
}

// PQcancel blocks without limit on a frozen server. The event is set once the request has arrived.
std::shared_ptr<Event> PgWire::request_cancel() noexcept {
  auto delivered = std::make_shared<Event>();
  run_logged("cancelling a statement", [&] {
    start_abandonable([delivered, request = std::shared_ptr<PGcancel>(PQgetCancel(handle()), PQfreeCancel)] {
      std::array<char, 256> ignored{};
      if (PQcancel(request.get(), ignored.data(), ignored.size()) != 0) delivered->set();
    });
  });
  return delivered;
}

// Closing the connection would leave the statement running, and its backend counting against the database.
void PgWire::abandon() noexcept {
  if (!broken_ && !pipelining_) drop_rows_received();
  if (broken_ || syncs_due_ == 0) return;
  const CancelShield shield;
  const Deadline deadline = deadline_after(kCancelPatience);
  try {
    // A cancel that arrived late would hit the next borrower's statement.
    if (!request_cancel()->wait_until(deadline)) fail_timeout();
    flush(deadline);
    while (syncs_due_ > 0) read_through_sync(deadline);
  } catch (const std::exception&) {
    broken_ = true;
  }
}

void PgWire::fail_lost() {
  broken_ = true;
  throw DatabaseUnavailable("the connection to the database was lost, and the statement may have run: " +
                            first_line(PQerrorMessage(handle())));
}

}  // namespace eleventh::detail
