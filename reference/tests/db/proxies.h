// Debian's PgBouncer and stunnel, in front of a throwaway PostgreSQL.
#pragma once

#include "reference/tests/support.h"
#include "support/postgres.h"
#include "support/unprivileged.h"

namespace eleventh {

class Proxy {
 public:
  uint16_t port() const { return port_.number(); }

 protected:
  void start(std::vector<std::string> command, std::string_view announcement) {
    process_.emplace(std::move(command));
    if (!process_->wait_for_error_output(announcement, kPatience))
      throw std::runtime_error("the proxy did not start:\n" + process_->error_output());
  }

  support::ScratchFolder folder_;

 private:
  support::LoopbackPort port_;
  std::optional<support::Process> process_;
};

// In transaction mode.
class PgBouncer : public Proxy {
 public:
  PgBouncer(const support::ThrowawayPostgres& database, int server_connections) {
    const std::string users = folder_.write("users", R"("postgres" ")" + database.password() + "\"\n");
    const std::string settings = folder_.write(
        "pgbouncer.ini",
        "[databases]\npostgres = host=127.0.0.1 port=" + std::to_string(database.port()) +
            "\n[pgbouncer]\nlisten_addr = 127.0.0.1\nunix_socket_dir =\npool_mode = transaction\n"
            "server_round_robin = 1\nauth_type = scram-sha-256\nauth_file = " +
            users + "\nlisten_port = " + std::to_string(port()) +
            "\ndefault_pool_size = " + std::to_string(server_connections) + "\n");
    for (const std::string& path : {folder_.path().string(), users, settings}) support::hand_over(path);
    start(support::unprivileged({"/usr/sbin/pgbouncer", settings}), "process up");
  }
};

// Its TLS records are twice the size of PostgreSQL's own.
class Stunnel : public Proxy {
 public:
  explicit Stunnel(const support::ThrowawayPostgres& database) {
    const std::string key = folder_.path() / "key.pem";
    support::run({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost",
                  "-keyout", key, "-out", key + ".crt"});
    const std::string settings =
        folder_.write("stunnel.conf",
                      "foreground = yes\nsyslog = no\ndebug = 6\n[postgres]\nprotocol = pgsql\nkey = " + key +
                          "\ncert = " + key + ".crt\naccept = 127.0.0.1:" + std::to_string(port()) +
                          "\nconnect = 127.0.0.1:" + std::to_string(database.port()) + "\n");
    start({"stunnel4", settings}, "Accepting new connections");
  }
};

}  // namespace eleventh
