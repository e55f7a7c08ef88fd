// The workers' side of the queue's table.
//
// A message can be claimed once its due_at has passed. A claim, and then each heartbeat, moves due_at on by
// the stale time, so one index finds new, delayed, retried and abandoned messages alike. A dead message has
// no due_at. Only the holder of the current claim's token can change a message, and all times are the
// database's.
//
// A claim's token is negated while its message is the only one running in its process. If that process dies,
// the message is thus known to be to blame.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "eleventh/jobs/queue.h"
#include "jobs/storage.h"

namespace eleventh::detail {

void migrate_message_table(Pool& pool);

// A place in the order in which a type's messages are claimed.
struct Position {
  int64_t due_microseconds = 0;
  int64_t id = 0;
};

// What to record about a claimed message.
struct Report {
  enum class Kind {
    done,
    alive,
    failed,
    not_run,  // It does not count as an attempt.
  };

  Kind kind;
  int64_t id;
  int64_t token;
  std::optional<Duration> due_in;  // Nothing: it is dead.
  std::optional<std::string> error;
};

struct Demand {
  std::string type;
  size_t count;
  Position after;
};

// How the attempt before a claim ended.
enum class LastAttempt { recorded, died_in_company, died_alone };

struct Claim {
  size_t demand;  // Its index.
  Position position;
  Message message;
  LastAttempt last_attempt;
};

// For one thread. Its calls park, are cancellation points and throw the pool's errors.
class MessageTable {
 public:
  MessageTable(SidePool& pool, Duration stale_after) : pool_(pool), stale_after_(stale_after) {}

  // Records the reports and makes the claims, in one round trip and one commit. After an error the same
  // reports may be sent again.
  std::vector<Claim> exchange(const std::vector<Report>& reports, const std::vector<Demand>& demands,
                              bool runs_one_at_a_time);
  // Negates the token. False if the claim has been lost.
  bool mark_alone(int64_t id, int64_t token);
  // That of the claims last returned.
  int64_t token() const { return token_; }

 private:
  SidePool& pool_;
  const Duration stale_after_;
  int64_t token_ = 0;
  std::vector<std::string> types_in_doubt_;  // Asked for by an exchange whose answer never came.
};

}  // namespace eleventh::detail
