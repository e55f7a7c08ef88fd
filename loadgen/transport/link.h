#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "loadgen/transport/byte_stream.h"

namespace eleventh::loadgen {

// A connection that reads all the time and queues what is written. Destroying it closes it.
class Link {
 public:
  // It is called only from Network::poll(), and may destroy the link.
  class Receiver {
   public:
    virtual void on_open(std::uint16_t local_port) = 0;
    virtual void on_bytes(std::string_view bytes) = 0;
    virtual void on_close(const std::optional<Fault>& fault) = 0;  // None for an orderly close.

   protected:
    ~Receiver() = default;
  };

  Link(Network& network, Server& server, const DialOptions& options, Receiver& receiver);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  // After on_open(). `owner` keeps `bytes` valid; without one they are copied if they have to wait.
  // A failed write is left for a read to find, since the server may have answered first.
  void write(std::string_view bytes, std::shared_ptr<const void> owner = nullptr);
  [[nodiscard]] bool writing() const;

  void read_slowly(bool slowly);

 private:
  class Pump;
  std::shared_ptr<Pump> pump_;
};

}  // namespace eleventh::loadgen
