#include "loadgen/transport/network.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <map>
#include <tuple>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/transport/server.h"

namespace eleventh::loadgen {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

bool accepts_connections(const tcp::endpoint& endpoint) {
  asio::io_context context;
  tcp::socket socket(context);
  bool connected = false;
  socket.async_connect(endpoint, [&](error_code error) { connected = !error; });
  context.run_for(2s);
  return connected;
}

// A service often listens on only one of a name's addresses, as with ::1 and 127.0.0.1.
tcp::endpoint resolve(asio::io_context& context, const Url& url) {
  error_code error;
  const auto found =
      tcp::resolver(context).resolve(url.host, url.port, tcp::resolver::numeric_service, error);
  if (error || found.empty()) {
    throw NoJudgement(fmt::format("cannot find the host {}: {}", url.host, error.message()));
  }
  auto chosen = found.begin();
  while (std::next(chosen) != found.end() && !accepts_connections(chosen->endpoint())) {
    ++chosen;
  }
  return chosen->endpoint();
}

asio::ssl::context tls_context(const std::string& host, const Trust& trust) {
  asio::ssl::context tls(asio::ssl::context::tls_client);
  if (trust.insecure) {
    return tls;
  }
  tls.set_verify_mode(asio::ssl::verify_peer);
  if (trust.ca_file.empty()) {
    tls.set_default_verify_paths();
  } else if (error_code error; tls.load_verify_file(trust.ca_file, error)) {
    throw UsageError(fmt::format("cannot read a PEM certificate from {}", trust.ca_file));
  }
  // Checked by OpenSSL itself, a wrong name has a reason that can be shown.
  X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(tls.native_handle());
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) != 1) {
    X509_VERIFY_PARAM_set1_host(checks, host.c_str(), host.size());
  }
  return tls;
}

}  // namespace

struct Network::Loop {
  std::map<std::tuple<bool, std::string, std::string, bool, std::string>, Server> servers;
  asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE};
  asio::steady_timer alarm{context};
  Instant alarm_at = Instant::max();
  Duration idle{};

  // An alarm that rings too early only costs a turn of the caller's loop, so it is seldom moved.
  void ring_by(Instant deadline) {
    if (deadline < alarm_at) {
      alarm_at = deadline;
      alarm.expires_at(deadline);
      alarm.async_wait([this](error_code moved) { alarm_at = moved ? alarm_at : Instant::max(); });
    }
  }
};

ServerAddress address_of(const Server& server) {
  return {server.endpoint.address().to_string(), server.endpoint.port()};
}

Network::Network() : loop_(std::make_unique<Loop>()) {
  loop_->context.get_executor().on_work_started();  // Or it would stop whenever no user is waiting.
}

Network::~Network() = default;

Server& Network::server(const Url& url, const Trust& trust) {
  auto key = std::tuple(url.tls(), url.host, url.port, trust.insecure, trust.ca_file);
  if (const auto known = loop_->servers.find(key); known != loop_->servers.end()) {
    return known->second;
  }
  Server server{.context = &loop_->context, .host = url.host};
  if (url.tls()) {
    server.tls = tls_context(url.host, trust);
  }
  server.endpoint = resolve(loop_->context, url);
  return loop_->servers.emplace(std::move(key), std::move(server)).first->second;
}

void Network::poll(Instant deadline) {
  asio::io_context& context = loop_->context;
  if (context.poll_one() == 0) {
    const Instant start = Clock::now();
    if (start >= deadline) {
      return;
    }
    loop_->ring_by(deadline);
    context.run_one();
    loop_->idle += Clock::now() - start;
  }
  // A bound, since a fast stream is always ready, and the caller has to answer what has come.
  constexpr int kBatch = 256;
  for (int handled = 1; handled < kBatch && context.poll_one() > 0; ++handled) {
  }
}

void Network::post(std::function<void()> task) { asio::post(loop_->context, std::move(task)); }

void Network::after(Duration delay, std::function<void()> task) {
  const auto timer = std::make_shared<asio::steady_timer>(loop_->context, delay);
  timer->async_wait([timer, due = std::move(task)](error_code /*never cancelled*/) { due(); });
}

Duration Network::idle() const { return loop_->idle; }

asio::io_context& Network::context() { return loop_->context; }

void throw_if_own_limit(const error_code& error) {
  namespace errc = boost::system::errc;
  std::string lack;
  if (error == errc::too_many_files_open) {
    rlimit descriptors{};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    lack = fmt::format("descriptors (it may open {}; raise ulimit -Hn)", descriptors.rlim_cur);
  } else if (error == errc::address_not_available) {
    lack = "local ports (see net.ipv4.ip_local_port_range)";
  } else if (error == errc::too_many_files_open_in_system || error == errc::not_enough_memory ||
             error == errc::no_buffer_space || error == errc::no_space_on_device) {
    lack = fmt::format("kernel resources ({})", error.message());
  } else {
    return;
  }
  throw NoJudgement(
      fmt::format("the generator ran out of {}. That is its own limit, not the server's", lack));
}

}  // namespace eleventh::loadgen
