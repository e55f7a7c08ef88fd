#include "conformance/subject/control.h"

#include <fmt/format.h>
#include <httplib.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "conformance/base/errors.h"
#include "conformance/base/interrupt.h"
#include "conformance/base/text.h"
#include "conformance/subject/messages.h"

namespace eleventh::conformance {

// httplib's timeouts apply to each read, so a watchdog bounds the call as a whole.
class Control::Connection {
 public:
  explicit Connection(const Address& address) : client_(address.host, address.port) {
    client_.set_keep_alive(true);
    client_.set_tcp_nodelay(true);
    client_.set_socket_options([this](int socket) {
      socket_ = socket;
      // httplib writes the head and the body apart. As one segment they save 5% of a `core` case's CPU time.
      switch_on(TCP_CORK);
    });
    watchdog_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  }

  httplib::Result send(httplib::Request& request, std::string_view body, Duration limit) {
    request.content_length_ = body.size();
    request.content_provider_ = [&](std::size_t, std::size_t, httplib::DataSink& sink) {
      sink.write(body.data(), body.size());
      switch_on(TCP_NODELAY);  // This sends what the cork holds, and leaves the cork in.
      acknowledge_promptly(socket_);
      return true;
    };
    client_.set_connection_timeout(limit);
    client_.set_read_timeout(limit);
    client_.set_write_timeout(limit);
    deadline_ = Clock::now() + limit;
    auto result = client_.send(request);
    deadline_ = Clock::time_point::max();
    return result;
  }

 private:
  void switch_on(int option) const {
    const int on = 1;
    setsockopt(socket_, IPPROTO_TCP, option, &on, sizeof on);
  }

  void watch(const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
      never.wait_for(lock, stop, Duration(100), [] { return false; });
      if (Clock::now() > deadline_.load() || interrupted()) {
        client_.stop();
      }
    }
  }

  httplib::ClientImpl client_;
  int socket_ = -1;
  std::atomic<Clock::time_point> deadline_ = Clock::time_point::max();
  std::jthread watchdog_;
};

Control::Control(const Address& address) : connection_(std::make_unique<Connection>(address)) {}

Control::~Control() = default;

std::string Control::call(std::string_view verb, std::string_view body, Duration limit) {
  std::string reply;
  httplib::Request request;
  request.method = "POST";
  request.path = fmt::format("/_suite/{}", verb);
  request.headers = {{"Content-Type", "application/json"}, {"Accept-Encoding", "identity"}};
  request.content_receiver = [&reply](const char* data, std::size_t size, auto, auto) {
    reply.append(data, size);
    return reply.size() <= kMaxMessageBytes;
  };

  const auto start = Clock::now();
  auto result = connection_->send(request, body, limit);
  // A server may close a kept connection just as it is reused. Every message is safe to repeat.
  if (!result && reply.empty() && since(start) < limit && !interrupted()) {
    result = connection_->send(request, body, limit - since(start));
  }
  stop_if_interrupted();
  if (reply.size() > kMaxMessageBytes) {
    throw NoJudgement(
        fmt::format("the adapter's reply to `{}` is past the limit of {} MiB", verb, kMaxMessageBytes >> 20));
  }
  if (since(start) >= limit) {
    throw AdapterSilent(fmt::format("the adapter did not answer `{}` within {} ms", verb, limit.count()));
  }
  if (!result) {
    throw NoJudgement(
        fmt::format("the adapter gave no HTTP answer to `{}`: {}", verb,
                    result.error() == httplib::Error::Connection ? "cannot connect" : "connection broken"));
  }
  if (result->status != 200) {
    throw NoJudgement(fmt::format("the adapter answered `{}` with status {}: {}", verb, result->status,
                                  printable(reply, 300)));
  }
  return reply;
}

}  // namespace eleventh::conformance
