#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "loadgen/client/observation.h"

namespace eleventh::loadgen {

// Who a user is, and how they behave.
struct UserOptions {
  std::size_t scenario = 0;  // Which of the client's scenarios they follow.
  std::uint64_t number = 1;  // Their {{user}}, which also picks their {{value}}.

  // Over HTTP/2, a scenario's users with the same number here share a connection to each server. Empty leaves
  // it to the scenario's `streams_per_connection`.
  std::optional<std::uint32_t> connection;

  bool anonymous = false;    // They leave out the Cookie header that was typed or pasted.
  bool quotes_reply = true;  // A failure of their measured step has a `reply`, which takes time to mask.
  bool slow_reader = false;  // After their first data, they read a few kilobytes twice a second.
  bool withheld = false;     // They connect for the measured step, and ask only on release().

  // They repeat an unanswered SYN after a few normal connection times. The kernel would wait a
  // second, which makes a short listen queue look like a stall.
  bool redial = false;
};

// Users of a service, and the clock that they live by. The network is behind it, or a simulation.
//
//   const UserId user = client.start({});
//   while (client.now() < deadline) {
//     for (const Observation& seen : client.wait(deadline)) { ... }
//   }
//   client.stop(user);
//
// One thread uses a client. Users make progress only inside wait(), and nothing times out by itself.
// Any call throws NoJudgement if this machine runs out of descriptors, ports or memory.
class Client {
 public:
  Client() = default;
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  virtual ~Client() = default;

  [[nodiscard]] virtual Instant now() const = 0;

  // A new user begins their scenario. Ids count up from 0. When the scenario ends, the user keeps
  // their idle connections, cookies and earlier streams until stop().
  virtual UserId start(const UserOptions& options) = 0;

  // Lets a withheld user ask, at once if they are ready and otherwise as soon as they are.
  virtual void release(UserId user) = 0;

  // The user does the measured step again, abandoning it if it is under way. They start from the
  // first step if they had not finished setup, or if a stream that setup opened is lost.
  virtual void repeat(UserId user) = 0;

  // The user hangs up, and no later wait() mentions them. For one who has gone, it does nothing, as
  // do release() and repeat().
  virtual void stop(UserId user) = 0;

  // What happened since the last call, oldest first. It returns as soon as there is something, and
  // at `deadline` at the latest. It may return early with nothing, so that the caller can look for
  // Ctrl-C. The result stays valid until the next wait(), whatever else is called meanwhile.
  virtual std::span<const Observation> wait(Instant deadline) = 0;
};

}  // namespace eleventh::loadgen
