#include "db/notification_hub.h"

#include "db/session_sql.h"
#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"

namespace eleventh {
namespace detail {
namespace {

using namespace std::chrono_literals;

constexpr size_t kLongestName = 63;  // The server would cut a longer one short.
// A frozen server, or a network that drops the connection unsaid, is found out within these two.
constexpr Duration kLongestSilence = 10s;
constexpr Duration kAnswerPatience = 10s;
constexpr Duration kProbePatience = 2s;
constexpr Duration kFirstRetry = 50ms;
constexpr Duration kSlowestRetry = 2s;

PoolOptions for_listening(PoolOptions options) {
  if (!options.listen_url.empty()) options.url = options.listen_url;
  options.statement_timeout = kAnswerPatience;
  return options;
}

void run_command(PgWire& wire, const std::string& sql) {
  wire.send_script(sql);
  wire.receive().check();
}

std::string quoted(const std::string& name) {
  std::string text = "\"";
  for (const char letter : name) text.append(letter == '"' ? 2 : 1, letter);
  return text + '"';
}

// A pooler that shares the server's connections between transactions accepts LISTEN, and then delivers
// nothing.
void require_delivery(PgWire& wire, const PoolOptions& options) {
  if (!is_behind_pooler(wire)) return;
  const std::string probe = quoted("eleventh " + to_string(Uuid::random()));
  run_command(wire, "listen " + probe);
  PgWire sender(options);
  run_command(sender, "notify " + probe);
  const Deadline deadline = deadline_after(kProbePatience);
  bool delivered = false;
  while (!(delivered = wire.take_notification() != nullptr) && Clock::now() < deadline)
    wire.await_input(deadline);
  run_command(wire, "unlisten " + probe);
  if (!delivered) {
    throw DatabaseError(
        "the database is behind a pooler that passes no notifications on; set db.listen_url to the server "
        "itself, or to a pool in session mode");
  }
}

}  // namespace

NotificationHub::NotificationHub(const PoolOptions& pool_options) : options_(for_listening(pool_options)) {}

NotificationHub::~NotificationHub() { close(); }

Subscription NotificationHub::subscribe(std::string_view name) {
  if (name.empty() || name.size() > kLongestName || name.contains('\0'))
    throw std::invalid_argument("a channel's name must have 1 to 63 bytes, and no NUL");
  std::unique_lock lock(mutex_);
  if (closed_) throw DatabaseUnavailable("the pool is closed");
  if (!started_) thread_ = VirtualThread("database listener", [this] { run(); });
  started_ = true;
  std::shared_ptr<Channel>& known = wanted_[std::string(name)];
  if (!known) {
    known = std::make_shared<Channel>(std::string(name));
    note_change(known->name());
  }
  Subscription subscription(shared_from_this(), known);
  lock.unlock();
  if (!subscription.channel_->await_listening(deadline_after(forever_if_zero(options_.acquire_timeout))))
    throw DatabaseUnavailable("the database did not begin to listen in time");
  return subscription;
}

void NotificationHub::unsubscribe(const std::shared_ptr<Channel>& channel, uint64_t position) {
  const std::lock_guard lock(mutex_);
  const auto known = wanted_.find(channel->name());
  if (!channel->leave(position) || known == wanted_.end() || known->second != channel) return;
  wanted_.erase(known);
  note_change(channel->name());
}

void NotificationHub::note_change(const std::string& name) {
  changed_.push_back(name);
  if (reader_ != nullptr) reader_->unpark();
}

void NotificationHub::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  thread_.cancel();
  for (const auto& [name, channel] : std::exchange(wanted_, {}))
    channel->fail(std::make_exception_ptr(DatabaseUnavailable("the pool is closed")));
}

void NotificationHub::run() {
  std::unique_lock lock(mutex_);
  reader_ = &Thread::current();
  for (Duration pause = kFirstRetry; !closed_; lock.lock()) {
    changed_.clear();
    const bool is_wanted = !wanted_.empty();
    lock.unlock();
    if (!is_wanted) {
      Thread::current().park("a subscription");
      continue;
    }
    try {
      PgWire wire(options_);
      require_delivery(wire, options_);
      pause = kFirstRetry;
      serve(wire);
    } catch (const Cancelled&) {
      // The pool has closed.
    } catch (const std::exception& error) {
      log(LogLevel::warning, std::string("cannot listen for notifications: ") + error.what());
      refuse_newcomers(std::current_exception());
      Thread::current().park("its next try to connect", deadline_after(pause));
      pause = std::min(2 * pause, kSlowestRetry);
    }
  }
  reader_ = nullptr;
}

void NotificationHub::serve(PgWire& wire) {
  std::unique_lock lock(mutex_);
  changed_.clear();
  for (const auto& [name, channel] : wanted_) changed_.push_back(name);
  lock.unlock();

  Channels listening;
  const bool opened_read_only = wire.server_is_read_only();
  for (Deadline ping_at = deadline_after(kLongestSilence);;) {
    apply_changes(wire, listening);
    if (Clock::now() >= ping_at) {
      run_command(wire, "");
      ping_at = deadline_after(kLongestSilence);
    }
    if (wire.server_is_read_only() != opened_read_only)
      throw DatabaseUnavailable("the server has changed its role");
    while (const auto notification = wire.take_notification()) {
      if (const auto channel = listening.find(notification->relname); channel != listening.end())
        channel->second->publish({notification->extra});
      share_carrier();
    }
    if (!has_changes()) wire.await_input(ping_at);
  }
}

bool NotificationHub::has_changes() {
  const std::lock_guard lock(mutex_);
  return !changed_.empty();
}

void NotificationHub::apply_changes(PgWire& wire, Channels& listening) {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> names = std::exchange(changed_, {});
  lock.unlock();
  for (const std::string& name : names) apply_change(wire, name, listening);
}

void NotificationHub::apply_change(PgWire& wire, const std::string& name, Channels& listening) {
  std::unique_lock lock(mutex_);
  const auto wanted = wanted_.find(name);
  const std::shared_ptr<Channel> channel = wanted != wanted_.end() ? wanted->second : nullptr;
  lock.unlock();
  const auto known = listening.find(name);
  if (channel == (known != listening.end() ? known->second : nullptr)) return;
  try {
    run_command(wire, (channel ? "listen " : "unlisten ") + quoted(name));
  } catch (const DatabaseError&) {
    // A name that the server refuses must not cost the other channels their connection.
    if (wire.broken() || !channel || channel->has_listened()) throw;
    return refuse(channel, std::current_exception());
  }
  listening.erase(name);
  if (channel) listening.emplace(name, channel).first->second->note_listening();
}

void NotificationHub::refuse(const std::shared_ptr<Channel>& channel, const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  if (const auto known = wanted_.find(channel->name()); known != wanted_.end() && known->second == channel)
    wanted_.erase(known);
  channel->fail(error);
}

// Those who follow a channel already wait for the connection to return, and then hear of the gap.
void NotificationHub::refuse_newcomers(const std::exception_ptr& error) {
  std::unique_lock lock(mutex_);
  const Channels wanted = wanted_;
  lock.unlock();
  for (const auto& [name, channel] : wanted) {
    if (!channel->has_listened()) refuse(channel, error);
  }
}

}  // namespace detail

Subscription::Subscription(std::shared_ptr<detail::NotificationHub> hub,
                           std::shared_ptr<detail::Channel> channel)
    : hub_(std::move(hub)), channel_(std::move(channel)), position_(channel_->join()) {}

Subscription::~Subscription() {
  if (hub_) hub_->unsubscribe(channel_, position_);
}

Notification Subscription::next() { return next_for(kForever).value_or(Notification()); }

std::optional<Notification> Subscription::next_for(Duration timeout) {
  detail::share_carrier();
  return channel_->read(position_, deadline_after(timeout));
}

}  // namespace eleventh
