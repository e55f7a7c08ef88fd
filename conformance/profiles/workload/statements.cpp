#include "conformance/profiles/workload/statements.h"

#include <fmt/format.h>

#include <array>
#include <map>
#include <sstream>

namespace eleventh::conformance::workload {

std::optional<std::string> statement_text(std::string_view kind, std::string_view table, int way) {
  static constexpr std::array kFailures{"SELECT 1 / 0",
                                        "SELECT no_such_column",
                                        "SELECT FROM WHERE",
                                        "DO $$ BEGIN RAISE serialization_failure; END $$",
                                        "DO $$ BEGIN RAISE unique_violation; END $$",
                                        "DO $$ BEGIN RAISE query_canceled; END $$"};
  if (kind == "fail") return kFailures.at((way - 1) % kFailures.size());
  static const std::map<std::string_view, std::string_view> kTexts{
      {"write",
       "INSERT INTO {} (n) VALUES (1) RETURNING concat_ws(' ', pg_backend_pid(), txid_current(), id)"},
      {"read", "SELECT pg_backend_pid()"},
      {"sleep", "SELECT pg_backend_pid() FROM pg_sleep(0.004)"},
      {"begin", "BEGIN"},
      {"abort", "BEGIN; SELECT 1 / 0"},
      {"disconnect", "SELECT pg_terminate_backend(pg_backend_pid())::text || pg_sleep(5)::text"},
      {"poison", "INSERT INTO {} (n, twice) SELECT 0, pg_backend_pid() FROM generate_series(1, 2)"},
      {"setting", "SELECT pg_backend_pid() FROM set_config('eleventh.mark', 'left', false)"},
      {"advisory", "DO $$ BEGIN PERFORM pg_advisory_lock(11, pg_backend_pid()); END $$"},
      {"botch", "DO $$ BEGIN PERFORM pg_advisory_lock(11, pg_backend_pid()); RAISE division_by_zero; END $$"},
      {"temporary", "DO $$ BEGIN CREATE TEMPORARY TABLE IF NOT EXISTS eleventh_mark (); END $$"},
      {"inspect",
       "SELECT pg_backend_pid() || CASE WHEN current_setting('eleventh.mark', true) = 'left' "
       "OR to_regclass('pg_temp.eleventh_mark') IS NOT NULL "
       "OR EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()) "
       "THEN ' state' ELSE '' END"}};
  const auto found = kTexts.find(kind);
  if (found == kTexts.end()) return std::nullopt;
  return fmt::format(fmt::runtime(found->second), table);
}

Reply::Reply(const Event& value) {
  std::istringstream(value.value) >> backend >> transaction >> row;
  found_state = transaction == "state";
  if (found_state) transaction.clear();
}

}  // namespace eleventh::conformance::workload
