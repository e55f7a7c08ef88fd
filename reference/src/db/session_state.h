// The state that a statement can leave on its connection: a role, settings, locks, temporary objects.
//
// Safety rests on the reset alone, which undoes such state however it was made. The refusal is for the author
// of a statement that the reset would make pointless.
#pragma once

#include <array>
#include <span>

#include "db/sql_text.h"

namespace eleventh::detail {

// DISCARD ALL, but for the prepared statements and the plans.
inline constexpr std::array kResetStatements{
    "close all",  "set session authorization default",          "reset role",   "reset all",
    "unlisten *", "select pg_catalog.pg_advisory_unlock_all()", "discard temp", "discard sequences"};

// For statements that run together outside any transaction. Throws std::logic_error, naming the way to do it,
// if all they do is make state that would be gone before the next statement.
void refuse_if_only_for_state(std::span<const SqlStatement> statements);

// For statements inside a transaction, before any is sent. Throws std::logic_error for COMMIT and its like.
void refuse_if_ends_transaction(std::span<const SqlStatement> statements);

// Whether the text may run SQL's own PREPARE, also from within a DO block.
bool mentions_prepare(std::string_view sql);

}  // namespace eleventh::detail
