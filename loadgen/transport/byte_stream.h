#pragma once

#include <boost/system/error_code.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "loadgen/base/failure.h"
#include "loadgen/transport/network.h"

namespace eleventh::loadgen {

struct Fault {
  Failure failure = Failure::kNone;
  std::string reason;
};

inline constexpr std::string_view kOnlyHttp2 = "the server speaks only HTTP/2; add --http2";
inline constexpr std::string_view kNoHttp2 = "the server does not speak HTTP/2; leave out --http2";

struct DialOptions {
  bool http2 = false;   // What TLS asks for.
  bool narrow = false;  // It buffers little, as on a slow link.
  bool redial = false;  // It repeats an unanswered SYN sooner than the kernel would.
};

// A TCP connection on Asio, with TLS if its server has it. Every callback runs in Network::poll(),
// also after close(), and an operation keeps the stream alive.
class ByteStream {
 public:
  using Done = std::function<void(boost::system::error_code error, std::size_t size)>;

  static std::shared_ptr<ByteStream> create(Server& server, const DialOptions& options);

  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  // Throws NoJudgement at our own limits, at once or from poll().
  virtual void connect(std::function<void(const std::optional<Fault>& fault)> done) = 0;
  [[nodiscard]] virtual std::uint16_t local_port() const = 0;

  // One read and one write may be under way.
  virtual void read_some(std::span<char> buffer, Done done) = 0;
  virtual void write(std::string_view bytes, Done done) = 0;

  // Writes what the kernel takes at once, and returns how much that is. With TLS, it is nothing.
  virtual std::size_t try_write(std::string_view bytes) = 0;

  // Resets the connection: the server learns of it at its next write, and the port is free at once.
  virtual void close() = 0;
};

// Whether `error` only says that the server has closed the connection.
bool is_end_of_stream(const boost::system::error_code& error);

// Throws NoJudgement if the error is a limit of our own.
Fault fault_of(const boost::system::error_code& error);

}  // namespace eleventh::loadgen
