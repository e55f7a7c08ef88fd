#pragma once

// The statements of programs. The name under which one reports begins with its kind.

#include <optional>
#include <string>
#include <string_view>

#include "conformance/subject/messages.h"

namespace eleventh::conformance::workload {

// The text of a statement on `table`, or nothing if there is no such kind:
//   write       inserts a row            read        reads no table
//   sleep       takes a moment           fail        is an error
//   begin       begins a transaction     abort       begins one, and fails in it
//   disconnect  ends its own backend     poison      succeeds, and makes the commit fail
//   setting, advisory, temporary         leave a setting, a lock or a table on their connection
//   botch       leaves a lock, and fails
//   inspect     counts those
// `way`, from 1, chooses the class of the error of `fail`.
std::optional<std::string> statement_text(std::string_view kind, std::string_view table, int way = 1);

// What a statement has said of itself. What its kind does not report is empty.
struct Reply {
  explicit Reply(const Event& value);

  std::string backend;
  std::string transaction;
  std::string row;
  // It found a setting, lock or temporary table.
  bool found_state = false;
};

}  // namespace eleventh::conformance::workload
