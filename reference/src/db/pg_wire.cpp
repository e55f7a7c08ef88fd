#include "db/pg_wire.h"

#include <fcntl.h>
#include <poll.h>

#include "db/login.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/offload.h"
#include "eleventh/threads/this_thread.h"
#include "threads/abandonable.h"
#include "threads/thread.h"

namespace eleventh::detail {
namespace {

constexpr const char* kWaitReason = "the database's answer";

std::string first_line(std::string_view message) {
  return std::string(message.substr(0, message.find('\n')));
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

PgWire::PgWire(const PoolOptions& options)
    : options_(options), handle_(offload([&] { return log_in(options); }), PQfinish) {
  if (PQstatus(handle()) != CONNECTION_OK || PQsetnonblocking(handle(), 1) != 0) {
    throw DatabaseUnavailable("cannot connect to the database: " + first_line(PQerrorMessage(handle())));
  }
  PQsetNoticeReceiver(handle(), note_farewell, &broken_);
  const int duplicate = fcntl(PQsocket(handle()), F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) throw DatabaseUnavailable("cannot connect to the database: out of file descriptors");
  descriptor_.emplace(duplicate);
}

bool PgWire::hung_up() {
  // libpq reports a killed connection as healthy until it has read the end, which follows the last message
  // late.
  pollfd readable{descriptor_->fd(), POLLIN, 0};
  while (!broken_ && poll(&readable, 1, 0) > 0) {
    PQconsumeInput(handle());
    while (PGnotify* unwanted = PQnotifies(handle())) PQfreemem(unwanted);  // Parses what was read.
    if (PQstatus(handle()) != CONNECTION_OK) broken_ = true;
  }
  return broken_;
}

Deadline PgWire::statement_deadline(Deadline start) const {
  return deadline_after(forever_if_zero(options_.statement_timeout), start);
}

Result PgWire::script(const std::string& sql) {
  send_ahead(sql);
  return finish();
}

void PgWire::send_ahead(const std::string& sql) {
  start([&] { return PQsendQuery(handle(), sql.c_str()); });
  ahead_ = true;
}

void PgWire::before_send() {
  if (std::exchange(ahead_, false)) abandon_statement();
  if (broken_) throw DatabaseUnavailable("the connection to the database was lost");
  this_thread::check_cancelled();
}

void PgWire::fail_to_send() {
  if (PQstatus(handle()) != CONNECTION_OK) fail_lost();
  throw DatabaseError(first_line(PQerrorMessage(handle())));
}

Result PgWire::finish() {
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

Result PgWire::checked(OwnedResult answer) {
  const PGresult* last = answer.get();
  if (PQresultStatus(last) != PGRES_FATAL_ERROR) return Result(answer.release());
  // Only the primary message: the detail repeats the values of rows.
  const char* message = PQresultErrorField(last, PG_DIAG_MESSAGE_PRIMARY);
  const char* sqlstate = PQresultErrorField(last, PG_DIAG_SQLSTATE);
  if (message == nullptr || sqlstate == nullptr) fail_lost();
  throw DatabaseError(message, sqlstate);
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

PgWire::OwnedResult PgWire::next_result(Deadline deadline) {
  while (PQisBusy(handle()) != 0) {
    // TLS can hold decrypted bytes that the socket no longer signals.
    if (PQsslInUse(handle()) != 0 && PQconsumeInput(handle()) != 0 && PQisBusy(handle()) == 0) break;
    if (!descriptor_->wait(Ready::read, kWaitReason, deadline)) fail_timeout();
    if (PQconsumeInput(handle()) == 0) fail_lost();
  }
  if (PQstatus(handle()) != CONNECTION_OK) fail_lost();
  return {PQgetResult(handle()), PQclear};
}

// Returns the last.
PgWire::OwnedResult PgWire::read_results(Deadline deadline) {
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

// PQcancel blocks without limit on a frozen server.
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
void PgWire::abandon_statement() noexcept {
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

void PgWire::give_up() noexcept {
  if (!std::exchange(broken_, true)) request_cancel();
}

void PgWire::fail_lost() {
  broken_ = true;
  throw DatabaseUnavailable("the connection to the database was lost, and the statement may have run: " +
                            first_line(PQerrorMessage(handle())));
}

}  // namespace eleventh::detail
