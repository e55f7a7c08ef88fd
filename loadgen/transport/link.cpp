#include "loadgen/transport/link.h"

#include <list>
#include <string>
#include <utility>

#include "loadgen/transport/read_buffer.h"

namespace eleventh::loadgen {

// The part of a link that outlives it, until its operations have ended.
class Link::Pump : public std::enable_shared_from_this<Pump> {
 public:
  Pump(Network& network, std::shared_ptr<ByteStream> stream, Receiver& receiver)
      : network_(&network), stream_(std::move(stream)), receiver_(&receiver) {}

  void open() {
    stream_->connect([self = shared_from_this()](const std::optional<Fault>& fault) {
      if (self->receiver_ != nullptr && fault) {
        self->receiver_->on_close(fault);
      } else if (self->receiver_ != nullptr) {
        self->receiver_->on_open(self->stream_->local_port());
        self->read();
      }
    });
  }

  void close() {
    receiver_ = nullptr;
    stream_->close();
  }

  void write(std::string_view bytes, std::shared_ptr<const void> owner) {
    if (!writing()) {
      bytes.remove_prefix(stream_->try_write(bytes));
    }
    if (bytes.empty()) {
      return;
    }
    if (!owner) {
      const auto copy = std::make_shared<std::string>(bytes);
      bytes = *copy;
      owner = copy;
    }
    unsent_.push_back({bytes, std::move(owner)});
    if (unsent_.size() == 1) {
      write_next();
    }
  }

  [[nodiscard]] bool writing() const { return !unsent_.empty(); }
  void read_slowly(bool slowly) { slow_ = slowly; }

 private:
  struct Unsent {
    std::string_view bytes;
    std::shared_ptr<const void> owner;
  };

  void write_next() {
    stream_->write(unsent_.front().bytes, [self = shared_from_this()](auto /*error*/, auto /*size*/) {
      self->unsent_.pop_front();
      if (self->writing() && self->receiver_ != nullptr) {
        self->write_next();
      }
    });
  }

  void read() {
    if (receiver_ != nullptr) {
      stream_->read_some(buffer_.prepare(slow_),
                         [self = shared_from_this()](auto error, auto size) { self->on_read(error, size); });
    }
  }

  void on_read(const boost::system::error_code& error, std::size_t size) {
    if (receiver_ == nullptr) {
      return;
    }
    if (error) {
      receiver_->on_close(is_end_of_stream(error) ? std::nullopt : std::optional(fault_of(error)));
      return;
    }
    receiver_->on_bytes(buffer_.received(size));
    if (slow_) {
      network_->after(kSlowReadPause, [self = shared_from_this()] { self->read(); });
    } else {
      read();
    }
  }

  Network* network_;
  std::shared_ptr<ByteStream> stream_;
  Receiver* receiver_;  // Null once closed.
  ReadBuffer buffer_;
  std::list<Unsent> unsent_;
  bool slow_ = false;
};

Link::Link(Network& network, Server& server, const DialOptions& options, Receiver& receiver)
    : pump_(std::make_shared<Pump>(network, ByteStream::create(server, options), receiver)) {
  pump_->open();
}

Link::~Link() { pump_->close(); }

void Link::write(std::string_view bytes, std::shared_ptr<const void> owner) {
  pump_->write(bytes, std::move(owner));
}

bool Link::writing() const { return pump_->writing(); }

void Link::read_slowly(bool slowly) { pump_->read_slowly(slowly); }

}  // namespace eleventh::loadgen
