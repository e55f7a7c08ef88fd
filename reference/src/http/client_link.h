#pragma once

#include <memory>
#include <string>

#include "eleventh/http/client.h"

namespace boost::asio::ssl {
class context;
}

namespace eleventh::detail {

using TlsContext = std::shared_ptr<boost::asio::ssl::context>;

// One that verifies peers. Reads files, so it blocks.
TlsContext make_tls_context(const std::string& ca_file);

// Throws std::invalid_argument for a request that could forge another.
void check_request(const ClientRequest& request, std::string_view target);

// A client's connection: Beast over Asio, with or without TLS. For one thread at a time. Its calls park until
// the deadline at most, and are cancellation points. A lost connection is a std::system_error.
class ClientLink {
 public:
  // A null `tls` means plain TCP.
  ClientLink(const std::string& host, uint16_t port, const TlsContext& tls, Deadline deadline);
  // Takes over a connected stream socket.
  explicit ClientLink(int descriptor);
  ~ClientLink();

  // Sends the method, headers and body of `request`, and reads the head of the final response.
  ClientResponse begin(const ClientRequest& request, std::string_view target, std::string_view host,
                       size_t max_body, Deadline deadline);
  // The rest of the body.
  std::string read_all(Deadline deadline);
  // The next piece of it; empty at its end.
  std::string read_some(Deadline deadline);

  // Of the last request.
  bool heard_anything() const;
  bool reusable() const;
  // Between requests: false if the server has closed it, or has sent something.
  bool is_quiet();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace eleventh::detail
