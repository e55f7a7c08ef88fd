#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "loadgen/client/client.h"
#include "loadgen/scenario/scenario.h"
#include "loadgen/transport/network.h"

namespace eleventh::loadgen {

class Site;
class User;
struct UserLog;

// Real users, over HTTP/1.1, HTTP/2 and WebSocket, on the real clock.
class NetworkClient final : public Client {
 public:
  // Looks up the servers that the scenarios name. Throws UsageError or NoJudgement.
  explicit NetworkClient(std::vector<Scenario> scenarios);
  ~NetworkClient() override;

  [[nodiscard]] Instant now() const override { return Clock::now(); }
  UserId start(const UserOptions& options) override;
  void release(UserId user) override;
  void repeat(UserId user) override;
  void stop(UserId user) override;
  std::span<const Observation> wait(Instant deadline) override;

  // Where the URL that a scenario's reports name was found.
  [[nodiscard]] ServerAddress server_address(std::size_t scenario);

  // The time that wait() has had nothing to do.
  [[nodiscard]] Duration idle() const { return network_.idle(); }

  // All that users have received after the headers, before it is decompressed.
  [[nodiscard]] std::uint64_t body_bytes() const;

 private:
  void resume_users();
  [[nodiscard]] User* find(UserId user) const { return user < users_.size() ? users_[user].get() : nullptr; }

  Network network_;
  std::unique_ptr<UserLog> log_;
  std::vector<std::unique_ptr<Site>> sites_;
  std::vector<std::unique_ptr<User>> users_;  // By id. Null for those who have gone.
  std::vector<Observation> returned_;
};

}  // namespace eleventh::loadgen
