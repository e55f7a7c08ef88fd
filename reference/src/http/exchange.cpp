#include "eleventh/http/exchange.h"

#include "http/response_writer.h"

namespace eleventh {
namespace {

const char kCurrentKey = 0;

}  // namespace

Exchange::Exchange(detail::Connection& connection)
    : Context(connection.activity),
      connection_(connection),
      request_(connection.request),
      binding_(&kCurrentKey, this) {}

Exchange::~Exchange() { close(); }

Exchange& Exchange::current() {
  const void* exchange = detail::Binding::find(&kCurrentKey);
  if (exchange == nullptr) throw std::logic_error("there is no current request on this thread");
  return *const_cast<Exchange*>(static_cast<const Exchange*>(exchange));
}

Deadline Exchange::started_at() const { return connection_.started_at; }
std::string Exchange::request_id() const { return connection_.request_id.text(); }
std::string Exchange::client_address() const { return connection_.socket.peer_address(); }
bool Exchange::server_stopping() const {
  return connection_.server.phase != detail::ServerStatus::Phase::serving;
}

void Exchange::send() { send(response_.body() ? *response_.body() : std::string_view()); }

void Exchange::send(std::string_view body) {
  stage_.begin_send();
  detail::send_response(connection_, response_, body);
}

void Exchange::send(int status, std::string_view body) {
  stage_.run([&] { response_.status(status); });
  send(body);
}

void Exchange::redirect(std::string_view location, int status) {
  response_.header("Location", location);
  send(status);
}

// A step may ask for the body at any time, and it cannot be read beside a stream.
void Exchange::begin_long_send() {
  stage_.run([&] {
    if (connection_.body) connection_.body->read_to_end();
  });
  stage_.begin_send();
}

void Exchange::stream(const std::function<void(BodyWriter&)>& write) {
  begin_long_send();
  if (detail::begin_stream(connection_, response_)) {
    BodyWriter writer(connection_);
    write(writer);
    detail::end_stream(connection_);
  }
  connection_.flush();
}

void detail::claim_json_memory(const Exchange& exchange, size_t bytes) {
  if (exchange.connection_.body) exchange.connection_.body->claim_for_json(bytes);
}

void BodyWriter::write(std::string_view bytes) {
  constexpr size_t kLargestChunk = 64UL << 10;  // Bounds the copy.
  for (size_t at = 0; at < bytes.size(); at += kLargestChunk) {
    detail::append_chunk(connection_, bytes.substr(at, kLargestChunk));
    connection_.flush_soon();
  }
}

}  // namespace eleventh
