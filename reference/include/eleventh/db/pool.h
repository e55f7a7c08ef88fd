// A pool of PostgreSQL connections: the thing that runs out first.
//
//   Pool pool({.url = "postgresql:///shop"});
//   auto name = pool.query("select name from users where id = $1", id).one().get<std::string>(0);
#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <string>

#include "eleventh/db/cursor.h"
#include "eleventh/db/subscription.h"
#include "eleventh/db/transaction.h"
#include "eleventh/lifecycle/shutdown.h"

namespace eleventh {
namespace detail {
class SidePool;
class Slots;

// Whose statements a pool runs. The library's own leave no state and mean the same after any migration, so
// they are prepared unchecked and need no reset.
enum class Borrowers { anyone, the_library };
}  // namespace detail

struct PoolOptions {
  std::string url;  // A libpq URL or keyword string; what it leaves out comes from the PG* variables.
  size_t size = 10;
  // Zero waits for ever, in both.
  Duration acquire_timeout = std::chrono::seconds(30);
  Duration statement_timeout = std::chrono::seconds(60);  // Also what frees the slot of a frozen connection.
  size_t prepared_statements = 256;                       // For each connection; 0 for none.
  // The most waiters with the same quick, read-only statement that share a round trip while the pool is
  // exhausted; 1 for none.
  size_t convoy_size = 32;
  std::string application_name;  // If not empty, overrides the URL's.
  Shutdown* shutdown = nullptr;  // Null: the global one.
  // Statements, such as SET, that make the state in which every borrower finds its connection. They run again
  // after each reset.
  std::string connection_init_sql;
  Duration max_lifetime = std::chrono::minutes(30);  // An older connection is not lent again. Zero: no limit.
  std::string listen_url;  // For listen(), if `url` leads to a pooler in transaction mode.
};

struct PoolStats {
  size_t size;
  size_t in_use;
  size_t waiting;
};

// Thread-safe. Connections are opened as they are needed, and no role, setting, lock or temporary object
// passes from one borrower to the next. Waiters are served in arrival order, but newest first while they are
// giving up. Whatever talks to the database parks, is a cancellation point unless it says otherwise, and
// throws the errors of errors.h.
class Pool {
 public:
  // Throws std::invalid_argument for a malformed URL or a size of 0.
  explicit Pool(PoolOptions options);
  ~Pool();

  // Runs one statement. Inside a transaction of this thread it joins that transaction. Otherwise it borrows a
  // connection and returns it at once, so one that only makes state, such as SET, is a std::logic_error.
  template <class... Arguments>
  Result query(std::string_view sql, const Arguments&... arguments) {
    return query_with(sql, std::array<Parameter, sizeof...(Arguments)>{arguments...});
  }
  Result query_with(std::string_view sql, Parameters parameters);
  // Several statements without parameters, all or none of which take effect.
  void script(std::string_view sql);

  Transaction begin();
  bool in_transaction() const;
  // Runs `task` once this thread's transaction has committed, or now if there is none. What it throws is
  // logged.
  void after_commit(Task task);

  template <class... Arguments>
  Cursor cursor(std::string_view sql, const Arguments&... arguments) {
    return cursor_with(sql, std::array<Parameter, sizeof...(Arguments)>{arguments...});
  }
  Cursor cursor_with(std::string_view sql, Parameters parameters);

  // Returns once the server listens. Throws std::invalid_argument unless the name has 1 to 63 bytes.
  Subscription listen(std::string_view channel);
  // As a query: inside a transaction it takes effect with the commit. The payload is text of under 8,000
  // bytes.
  void notify(std::string_view channel, std::string_view payload = {});

  // These never park. close() fails waiters, subscribers and later borrowers; connections in use close as
  // they come back.
  PoolStats stats() const;
  const PoolOptions& options() const;
  void close();

 private:
  friend class detail::SidePool;
  Pool(PoolOptions options, detail::Borrowers borrowers);

  std::shared_ptr<detail::Slots> slots_;
  std::shared_ptr<detail::NotificationHub> notifications_;
  ShutdownEntry shutdown_entry_;
};

}  // namespace eleventh
