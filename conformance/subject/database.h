#pragma once

#include <memory>
#include <string>
#include <vector>

#include "conformance/base/time.h"

struct pg_conn;

namespace eleventh::support {
class ThrowawayPostgres;
}

namespace eleventh::conformance {

// The suite's own connection to the PostgreSQL that the subject uses, to check on that side too.
// All that it creates is in one schema, which it drops. Failures throw NoJudgement.
class Database {
 public:
  // With an empty `url`, starts a throwaway server.
  Database(const std::string& url, Timing timing);
  ~Database();
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  // Throws UsageError unless `url` is one that a subject in any language can take apart.
  static void check_url(const std::string& url);

  const std::string& url() const { return url_; }
  const std::string& schema() const { return schema_; }
  bool on_loopback() const;
  int port() const;
  // The same login through a proxy on another loopback port, without TLS.
  std::string url_via(int port) const;

  // A new identifier, for a table or an application_name. It begins with schema().
  std::string unique_name();

  // The first column of every row.
  std::vector<std::string> query(const std::string& statement, const std::vector<std::string>& values = {});
  // How many connections have this application_name and meet `condition` in pg_stat_activity.
  int connections(const std::string& application_name, const std::string& condition = "true");
  // Ends every connection whose application_name begins like this and that meets `condition`, and waits until
  // it has gone.
  void terminate(const std::string& application_name, const std::string& condition = "true");

 private:
  std::unique_ptr<support::ThrowawayPostgres> throwaway_;
  std::string url_;
  std::string schema_;
  Timing timing_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  int names_ = 0;
};

}  // namespace eleventh::conformance
