// When the pool is exhausted, a thread that gets a slot takes along the waiters next in line that have the
// same quick statement, and sends them all in one round trip. What is saved is the wake-ups on both sides,
// which cost more than such a statement does.
//
// Only a statement that the server has found to be inert may travel (statement_cache.h), so no rider can
// write, wait for a row lock, or leave anything to the next. None is cancelled or run twice.
#pragma once

#include <optional>

#include "db/parameter_types.h"
#include "eleventh/db/result.h"
#include "eleventh/threads/event.h"

namespace eleventh::detail {

// A statement that another thread may run. Once it is aboard, it is that thread's until `done`. If it then
// has neither a result nor an error, the server has said that it never began, and it must be run alone.
struct Rider {
  bool has_statement_of(const Rider& other) const {
    return sql == other.sql && std::ranges::equal(parameters, other.parameters, {}, type_of, type_of);
  }

  std::string_view sql;
  Parameters parameters;
  bool aboard = false;
  std::optional<Result> result;
  std::exception_ptr error;
  Event done;
};

}  // namespace eleventh::detail
