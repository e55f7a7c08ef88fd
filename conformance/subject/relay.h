#pragma once

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "conformance/base/time.h"

namespace eleventh::conformance {

class Database;

// Stands between a subject and the database, on loopback, to make a connection slow or break it.
class Relay {
 public:
  explicit Relay(const Database& database);
  ~Relay();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  // The database's URL by way of the relay, without TLS.
  const std::string& url() const { return url_; }

  // New connections take this much longer.
  void delay_connections(Duration delay) { delay_ = delay; }
  // Breaks the next connection that starts a transaction, as it does so.
  void cut_at_begin() { armed_ = true; }
  bool has_cut() const { return !armed_; }

 private:
  void accept_all(const std::stop_token& stop);
  void carry(const std::stop_token& stop, int client);

  std::string host_;
  int port_;
  int listener_;
  std::string url_;
  std::atomic<Duration> delay_ = Duration::zero();
  std::atomic<bool> armed_ = false;
  std::jthread acceptor_;
};

}  // namespace eleventh::conformance
