#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "loadgen/client/observation.h"
#include "loadgen/decode/decompressor.h"
#include "loadgen/decode/event_splitter.h"
#include "loadgen/transport/channel.h"

namespace eleventh::loadgen {

struct ReplyHead {
  int status = 0;
  bool stream = false;  // Events or messages follow.
  std::optional<std::uint64_t> content_length;
  std::uint32_t retry_after = 0;
  std::string location;
};

// A channel, and the reply that is under way on it. Whatever the protocol, it gives the same things:
// a head, then events or a body, decompressed, and then an end or a failure.
class Exchange final : private Channel::Listener, private EventSplitter::Sink {
 public:
  // It may call send() and read_slowly(), but may neither ask again nor destroy the exchange.
  class Listener {
   public:
    virtual void on_progress(Exchange& from, Observation::Kind kind, std::uint32_t port_or_limit) = 0;
    virtual void on_field(Exchange& from, std::string_view name, std::string_view value) = 0;
    virtual void on_head(Exchange& from) = 0;
    virtual void on_body(Exchange& from, std::string_view bytes) = 0;
    virtual void on_event(Exchange& from, const Event& event) = 0;
    virtual void on_filler(Exchange& from, std::size_t size) = 0;

    // `fault` is empty for a reply that ended well.
    virtual void on_finish(Exchange& from, const std::optional<Fault>& fault,
                           std::string_view servers_words) = 0;

   protected:
    ~Listener() = default;
  };

  // `open` makes the channel for a Channel::Listener. Each byte of a body is added to `body_bytes`.
  template <typename Open>
  Exchange(Listener& listener, std::uint64_t& body_bytes, const Open& open)
      : listener_(&listener),
        body_bytes_(&body_bytes),
        channel_(open(static_cast<Channel::Listener&>(*this))) {}

  // Unless `reads_content`, a successful body that is no stream stays compressed, which saves time.
  void ask(std::shared_ptr<const Message> message, bool withheld, bool reads_content);

  Channel& channel() { return *channel_; }
  [[nodiscard]] const std::shared_ptr<const Message>& request() const { return request_; }
  [[nodiscard]] const ReplyHead& head() const { return head_; }
  [[nodiscard]] bool under_way() const { return under_way_; }
  [[nodiscard]] bool is_open_stream() const { return under_way_ && head_.stream; }
  [[nodiscard]] bool is_websocket() const { return request_->url.websocket(); }

  // Whether its channel can take another request, and whether one to `url`.
  [[nodiscard]] bool reusable() const { return !under_way_ && !abandoned_ && !is_websocket(); }
  [[nodiscard]] bool reusable_for(const Url& url) const {
    return reusable() && !url.websocket() && url.same_origin(request_->url);
  }

 private:
  void on_connected(std::uint16_t local_port) override;
  void on_ready() override;
  void on_queued(std::uint32_t stream_limit) override;
  void on_resent() override;
  void on_field(std::string_view name, std::string_view value) override;
  void on_head(int status) override;
  void on_body(std::string_view bytes) override;
  void on_websocket_message(std::string_view text, std::size_t full_size) override;
  void on_ping() override;
  void on_end() override;
  void on_failure(const Fault& fault, std::string_view servers_words) override;
  void on_idle_close() override;

  void on_event(const Event& event) override;
  void on_filler(std::size_t size) override;

  void on_content(std::string_view bytes);
  void abandon(std::string reason);
  [[nodiscard]] std::optional<Fault> grpc_fault() const;

  Listener* listener_;
  std::uint64_t* body_bytes_;
  std::shared_ptr<const Message> request_;
  ReplyHead head_;
  std::string encoding_;
  std::optional<unsigned> grpc_status_;
  std::string grpc_message_;
  std::unique_ptr<Decompressor> decompressor_;
  std::unique_ptr<EventSplitter> splitter_;
  bool reads_content_ = false;
  bool under_way_ = false;
  bool abandoned_ = false;  // Its reply could not be decoded, and the rest of it is ignored.
  std::unique_ptr<Channel> channel_;
};

}  // namespace eleventh::loadgen
