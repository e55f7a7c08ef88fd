#pragma once

#include <map>
#include <memory>
#include <string>

#include "loadgen/stall/stall.h"

struct pg_conn;
struct pg_result;

namespace eleventh::loadgen {

// Samples pg_stat_activity over one read-only connection. Its calls block.
class DatabaseWatch {
 public:
  // Takes the sample that later ones are compared with. Throws UsageError or NoJudgement.
  explicit DatabaseWatch(const std::string& connection_string);

  // A failure here goes into the evidence and leaves the verdict alone.
  DatabaseEvidence under_load();
  void after_load(DatabaseEvidence& evidence);
  // How many transactions began after this was made and have lasted `at_least`; 0 if that cannot be read.
  int lasting_transactions(Duration at_least);

 private:
  // Keyed by what makes connections alike. Each count is in `loaded`.
  using Groups = std::map<std::string, SessionGroup>;

  struct Sample {
    Groups here;
    std::map<std::string, Groups> elsewhere;  // The server's other databases, by name.
  };

  std::shared_ptr<pg_result> read(const std::string& query);
  Sample sample();
  std::string most_grown_elsewhere(const Sample& now);

  std::shared_ptr<pg_conn> connection_;
  Sample before_;
};

}  // namespace eleventh::loadgen
