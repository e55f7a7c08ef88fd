// What the database layer throws. No message holds the password.
#pragma once

#include <string>

#include "eleventh/lifecycle/status_error.h"

namespace eleventh {

// A statement failed, or its result was not what the caller asked for.
class DatabaseError : public StatusError {
 public:
  explicit DatabaseError(const std::string& message, std::string sqlstate = "", int status = 500)
      : StatusError(status, message), sqlstate_(std::move(sqlstate)) {}

  // PostgreSQL's code, such as "23505"; empty if the error is not the server's.
  const std::string& sqlstate() const { return sqlstate_; }

 private:
  std::string sqlstate_;
};

// No connection could be had, or it was lost, or a statement timed out: a 503.
class DatabaseUnavailable : public DatabaseError {
 public:
  explicit DatabaseUnavailable(const std::string& message) : DatabaseError(message, "", 503) {}
};

// No slot came free within the acquire timeout.
class PoolTimeout : public DatabaseUnavailable {
 public:
  using DatabaseUnavailable::DatabaseUnavailable;
};

// Every holder of a slot was waiting for another slot, so this one was failed to free the rest.
class PoolDeadlock : public DatabaseUnavailable {
 public:
  using DatabaseUnavailable::DatabaseUnavailable;
};

// The connection failed after COMMIT was sent, or the wait for a synchronous standby was cut short. The
// transaction may or may not last.
class CommitUnknown : public DatabaseError {
 public:
  explicit CommitUnknown(const std::string& cause)
      : DatabaseError("the outcome of the commit is unknown: " + cause) {}
};

}  // namespace eleventh
