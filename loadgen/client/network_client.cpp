#include "loadgen/client/network_client.h"

#include <algorithm>
#include <utility>

#include "loadgen/client/user.h"

namespace eleventh::loadgen {
namespace {

// A signal does not wake Asio, so the caller gets a turn this often to look for one.
constexpr Duration kLongestWait = 100ms;

}  // namespace

NetworkClient::NetworkClient(std::vector<Scenario> scenarios) : log_(std::make_unique<UserLog>()) {
  for (Scenario& scenario : scenarios) {
    sites_.push_back(std::make_unique<Site>(network_, std::move(scenario)));
  }
}

NetworkClient::~NetworkClient() {
  // Those who came last go first, or the server would hand them the slots that the others free.
  while (!users_.empty()) {
    users_.pop_back();
  }
}

UserId NetworkClient::start(const UserOptions& options) {
  const auto id = static_cast<UserId>(users_.size());
  Site& site = *sites_.at(options.scenario);
  UserOptions own = options;
  if (const int streams = site.scenario().streams_per_connection; streams > 0 && !own.connection) {
    own.connection = id / static_cast<UserId>(streams);
  }
  users_.emplace_back(std::make_unique<User>(id, own, site, *log_))->start();
  return id;
}

void NetworkClient::release(UserId user) {
  if (User* present = find(user)) {
    present->release();
  }
}

void NetworkClient::repeat(UserId user) {
  if (User* present = find(user)) {
    present->repeat();
  }
}

void NetworkClient::stop(UserId user) {
  if (find(user) != nullptr) {
    users_[user].reset();
  }
}

std::span<const Observation> NetworkClient::wait(Instant deadline) {
  std::vector<Observation>& pending = log_->observations;
  std::erase_if(pending, [&](const Observation& seen) { return find(seen.user) == nullptr; });
  deadline = std::min(deadline, now() + kLongestWait);
  do {
    const Instant alarm = log_->alarms.empty() ? deadline : log_->alarms.front().first;
    network_.poll(pending.empty() ? std::min(deadline, alarm) : Instant::min());
    resume_users();
  } while (pending.empty() && now() < deadline);
  returned_.clear();
  returned_.swap(pending);
  return returned_;
}

void NetworkClient::resume_users() {
  for (const UserId user : log_->runnable) {
    if (const User* present = find(user)) {
      present->resume();
    }
  }
  log_->runnable.clear();
  for (auto& alarms = log_->alarms; !alarms.empty() && alarms.front().first <= now(); alarms.pop_front()) {
    if (User* present = find(alarms.front().second)) {
      present->on_alarm(alarms.front().first);
    }
  }
}

ServerAddress NetworkClient::server_address(std::size_t scenario) {
  Site& site = *sites_.at(scenario);
  return address_of(site.server_of(site.scenario().url));
}

std::uint64_t NetworkClient::body_bytes() const { return log_->body_bytes; }

}  // namespace eleventh::loadgen
