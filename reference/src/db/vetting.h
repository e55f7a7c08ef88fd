// Decides whether a statement may be cached, and whether it is inert. A needless "no" costs only speed.
//
// It is not cached if its meaning can change while PostgreSQL sees no change:
//  - it holds a string literal, which is read once, as 'now' is;
//  - it names a function or a type that is not built in, whose name may come to mean another;
//  - it uses a table that a new one earlier in the search path would hide.
//
// It is inert if the server would let a parallel worker run all of it. The server decides that with views,
// policies and operators expanded, and rules out writes, row locks, sequences, settings and advisory locks.
// Labels on functions that are not built in are not trusted.
#pragma once

#include "db/pg_wire.h"

namespace eleventh::detail {

enum class Verdict {
  not_cacheable,
  failed,  // Either name may be taken.
  table_is_locked,
  cacheable,
  inert,
};

// Outside a transaction. Prepares the statement and its guard (statement_cache.h) if it may be cached. Parks.
Verdict vet_and_prepare(PgWire& wire, const std::string& sql, const ParameterTypes& parameters,
                        const std::string& name, const std::string& guard);

}  // namespace eleventh::detail
