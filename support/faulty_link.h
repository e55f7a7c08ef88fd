// A TCP relay on loopback that fails on demand, as a network does.
//
//   FaultyLink link(database.port());
//   Pool pool({.url = database.url_via(link.port())});
//   link.freeze();
#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "support/loopback_port.h"

namespace eleventh::support {

// Thread-safe.
class FaultyLink {
 public:
  enum class Fault { cut, freeze };

  explicit FaultyLink(uint16_t target_port);
  ~FaultyLink();

  uint16_t port() const { return listener_.number(); }

  // Closes the connections that are open now. New ones work.
  void cut();
  // Passes nothing on, for open and new connections alike, until thaw().
  void freeze();
  void thaw();
  // Once: after a client's `text` has been passed on, and before any reply.
  void fail_after(std::string text, Fault fault);

 private:
  struct Pair {
    int client;
    int server;
  };

  void relay();
  void accept_client();
  bool pass_on(int from, int to, bool from_client);
  void cut_all();

  const uint16_t target_port_;
  const LoopbackPort listener_;
  std::mutex mutex_;
  std::list<Pair> pairs_;
  std::string trigger_;
  Fault fault_ = Fault::cut;
  bool frozen_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace eleventh::support
