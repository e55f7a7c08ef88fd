#include "http/client_link.h"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <system_error>

#include "http/client_stream.h"
#include "http/text.h"

namespace eleventh::detail {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;

constexpr size_t kMaxHead = 64UL << 10;
constexpr size_t kReadSize = 16UL << 10;

void throw_if_failed(const error_code& error) {
  if (!error) return;
  const bool ended = error == http::error::end_of_stream || error == http::error::partial_message ||
                     error == asio::error::eof || error == asio::ssl::error::stream_truncated;
  if (ended)
    throw std::system_error(std::make_error_code(std::errc::connection_reset), "the response is incomplete");
  if (error.category() == boost::system::system_category())
    throw std::system_error(error.value(), std::generic_category(), "the HTTP call failed");
  if (error.category() == asio::error::get_ssl_category())
    throw std::runtime_error("TLS failed: " + error.message());
  throw std::runtime_error("bad HTTP response: " + error.message());
}

void shake_hands(asio::ssl::stream<ParkingSocket&>& tls, const std::string& host) {
  SSL* native = tls.native_handle();
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(native), host.c_str()) != 1) {
    SSL_set_tlsext_host_name(native, host.c_str());
    if (SSL_set1_host(native, host.c_str()) != 1) throw std::runtime_error("TLS failed: bad host name");
  }
  error_code error;
  if (!tls.handshake(asio::ssl::stream_base::client, error)) return;
  if (const long verdict = SSL_get_verify_result(native); verdict != X509_V_OK)
    throw std::runtime_error(std::string("TLS failed: ") + X509_verify_cert_error_string(verdict));
  throw_if_failed(error);
}

}  // namespace

TlsContext make_tls_context(const std::string& ca_file) {
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  context->set_verify_mode(asio::ssl::verify_peer);
  error_code error;
  if (ca_file.empty() ? context->set_default_verify_paths(error) : context->load_verify_file(ca_file, error))
    throw std::invalid_argument("cannot read certificates from '" + ca_file + "'");
  return context;
}

void check_request(const ClientRequest& request, std::string_view target) {
  if (!is_made_of(target, "/?-._~%!$&'()*+,;=:@[]"))
    throw std::invalid_argument("the URL must be percent-encoded");
  if (!is_token(request.method)) throw std::invalid_argument("the method must be a token");
  for (const auto& [name, value] : request.headers) check_header(name, value);
}

class ClientLink::State {
 public:
  explicit State(AsioSocket socket) : stream(std::move(socket)) { input.reserve(kReadSize); }

  ClientStream stream;
  boost::beast::flat_buffer input{2 * kMaxHead};
  std::optional<http::response_parser<http::string_body>> parser;
  bool had_interim_response = false;
};

ClientLink::ClientLink(const std::string& host, uint16_t port, const TlsContext& tls, Deadline deadline)
    : state_(std::make_unique<State>(connect_to(host, port, deadline))) {
  ClientStream& stream = state_->stream;
  stream.socket.deadline = deadline;
  if (tls) shake_hands(stream.tls.emplace(stream.socket, *tls), host);
}

ClientLink::ClientLink(int descriptor)
    : state_(std::make_unique<State>(AsioSocket(asio_executor(), asio::ip::tcp::v4(), descriptor))) {
  state_->stream.socket.lowest_layer().non_blocking(true);
}

ClientLink::~ClientLink() = default;

ClientResponse ClientLink::begin(const ClientRequest& request, std::string_view target, std::string_view host,
                                 size_t max_body, Deadline deadline) {
  http::request<http::span_body<const char>> message;
  message.method_string(request.method);
  message.target(target);
  for (const auto& [name, value] : request.headers) message.insert(name, value);
  if (message.count(http::field::host) == 0) message.set(http::field::host, host);
  message.body() = {request.body.data(), request.body.size()};
  const bool head_only = request.method == "HEAD";
  if (!request.body.empty() || (request.method != "GET" && !head_only))
    message.content_length(request.body.size());

  auto& [stream, input, parser, had_interim_response] = *state_;
  stream.socket.deadline = deadline;
  parser.reset();
  had_interim_response = false;
  error_code error;
  http::write(stream, message, error);
  // A server that refuses a body may answer and close before all of it has gone.
  if (error != asio::error::broken_pipe && error != asio::error::connection_reset) throw_if_failed(error);
  while (true) {
    parser.emplace();
    parser->header_limit(kMaxHead);
    parser->body_limit(head_only ? UINT64_MAX : max_body);
    parser->skip(head_only);
    http::read_header(stream, input, *parser, error);
    throw_if_failed(error);
    if (parser->get().result_int() / 100 != 1) break;
    had_interim_response = true;
  }
  ClientResponse response{static_cast<int>(parser->get().result_int()), {}, {}};
  for (const auto& field : parser->get()) response.headers.emplace_back(field.name_string(), field.value());
  return response;
}

std::string ClientLink::read_all(Deadline deadline) {
  state_->stream.socket.deadline = deadline;
  auto& parser = state_->parser.value();
  error_code error;
  http::read(state_->stream, state_->input, parser, error);
  throw_if_failed(error);
  return std::move(parser.get().body());
}

std::string ClientLink::read_some(Deadline deadline) {
  state_->stream.socket.deadline = deadline;
  auto& parser = state_->parser.value();
  while (parser.get().body().empty() && !parser.is_done()) {
    error_code error;
    http::read_some(state_->stream, state_->input, parser, error);
    throw_if_failed(error);
  }
  return std::exchange(parser.get().body(), {});
}

bool ClientLink::heard_anything() const {
  return state_->had_interim_response || (state_->parser && state_->parser->got_some());
}

bool ClientLink::reusable() const {
  const auto& parser = state_->parser;
  return parser && parser->is_done() && parser->keep_alive() && state_->input.size() == 0;
}

bool ClientLink::is_quiet() { return !state_->stream.socket.has_input(); }

}  // namespace eleventh::detail
