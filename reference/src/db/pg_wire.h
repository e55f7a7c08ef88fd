#pragma once

#include <libpq-fe.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/parameter_types.h"
#include "eleventh/db/pool.h"
#include "eleventh/threads/event.h"
#include "threads/descriptor.h"

namespace eleventh::detail {

using OwnedResult = std::unique_ptr<PGresult, decltype(&PQclear)>;
using OwnedNotification = std::unique_ptr<PGnotify, decltype(&PQfreemem)>;

// The server's replies to the commands up to one sync, in order. It skips every command after one that fails,
// so those never begin. A failure of the commit at the sync comes as one reply more.
class Replies {
 public:
  static constexpr size_t kNone = SIZE_MAX;

  void add(OwnedResult reply);
  size_t failed_at() const { return failed_at_; }
  bool ok() const { return failed_at_ == kNone; }
  DatabaseError error() const;
  // Throws error() unless ok().
  void check() const;
  Result take(size_t index) { return Result(replies_.at(index).release()); }
  Result take_last() { return take(replies_.size() - 1); }

 private:
  std::vector<OwnedResult> replies_;
  size_t failed_at_ = kNone;
};

// One libpq connection in non-blocking mode: sending, waiting, timing out and cancelling. For one thread at a
// time. After any exception it is either ready for the next command or broken().
class PgWire {
 public:
  explicit PgWire(const PoolOptions& options);

  // Commands gather, and travel together. Each sync() ends an implicit transaction, and needs a receive().
  // The first of them is a cancellation point.
  void send(const char* sql, Parameters parameters = {});
  void send_prepare(const std::string& name, const std::string& sql, const ParameterTypes& types = {});
  void send_describe(const std::string& name);
  void send_prepared(const std::string& name, Parameters parameters);
  void sync();
  // Several statements as one text, which stands for its own sync. If other commands come before its
  // receive(), it is cancelled.
  void send_script(const std::string& sql);
  // Parks; a cancellation point. After an exception, nothing more is due.
  Replies receive();
  // One statement, whose rows come one at a time from receive_row(). Otherwise as send_script().
  void send_streamed(const char* sql, Parameters parameters);
  // Null after the last row. Parks only if none has arrived, and is then as receive().
  OwnedResult receive_row();
  // While on, the syncs share a packet.
  void cork(bool on);

  // Between commands. One that has been received, or null; never parks.
  OwnedNotification take_notification() { return {PQnotifies(handle()), PQfreemem}; }
  // Parks until the server has sent more, the deadline passes or the thread is unparked.
  void await_input(Deadline deadline);

  bool broken() const { return broken_; }
  void mark_broken() { broken_ = true; }
  bool in_transaction() const { return PQtransactionStatus(handle()) != PQTRANS_IDLE; }
  bool transaction_failed() const { return PQtransactionStatus(handle()) != PQTRANS_INTRANS; }
  bool server_is_read_only() const;
  // Between statements: whether the server has hung up. Never parks.
  bool hung_up();
  // libpq's buffers never shrink, so only closing the connection frees what a huge value took.
  bool has_huge_buffers() const { return has_huge_buffers_; }
  PGconn* handle() const { return handle_.get(); }

 private:
  static void on_notice(void* wire, const PGresult* notice);
  void begin_command();
  void begin_lone_command();
  void require_sent(int sent);
  void send_with(const char* sql, Parameters parameters);
  void lay_out(Parameters parameters);
  Deadline statement_deadline() const;
  template <class Read>
  auto or_abandon(const Read& read);
  void flush(Deadline deadline);
  bool tls_holds_input() const;
  OwnedResult next_result(Deadline deadline);
  void inspect(const PGresult* reply);
  Replies read_through_sync(Deadline deadline, Replies replies = {});
  void drop_rows_received() noexcept;
  std::shared_ptr<Event> request_cancel() noexcept;
  void abandon() noexcept;
  [[noreturn]] void fail_lost();

  const PoolOptions& options_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
  std::optional<Descriptor> descriptor_;  // A duplicate, as libpq closes its own when it likes.
  // The parameters, as libpq takes them.
  std::vector<const char*> values_;
  std::vector<int> sizes_;
  std::vector<int> formats_;
  size_t syncs_due_ = 0;
  bool pipelining_ = false;
  bool commit_cut_short_ = false;
  bool has_huge_buffers_ = false;
  bool broken_ = false;
};

}  // namespace eleventh::detail
