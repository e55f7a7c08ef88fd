// What the queue and the scheduler both need of the database.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "eleventh/db/pool.h"

namespace eleventh::detail {

// Brings a part's tables up to date; script i leads from version i to i + 1, and never changes once released.
// Any number of processes may call it at once. Throws DatabaseError if the tables are newer than the scripts.
void migrate(Pool& pool, std::string_view part, std::span<const std::string_view> scripts);

// Connections for claims and heartbeats, which must get through while the app has exhausted its own pool.
class SidePool {
 public:
  // To the database of `model`. A frozen connection is given up well within `stale_after`.
  SidePool(const Pool& model, std::string_view part, size_t size, Duration stale_after);

  Pool* operator->() { return &pool_; }

 private:
  Shutdown never_run_;  // The owner closes the pool, after its last heartbeat.
  Pool pool_;
};

// Paces the retries of work that outlives database errors, and logs each outage once. For one thread.
class Outage {
 public:
  explicit Outage(std::string work) : work_(std::move(work)) {}

  // Call it in a catch block. Returns how long to wait before the next try.
  Duration failed();
  void succeeded();

 private:
  const std::string work_;
  Duration pause_{};
};

// One field of each element, as an array parameter.
template <class Element, class Field>
Parameter column(const std::vector<Element>& elements, Field field) {
  std::vector<std::decay_t<std::invoke_result_t<Field, const Element&>>> values;
  values.reserve(elements.size());
  for (const Element& element : elements) values.push_back(std::invoke(field, element));
  return values;
}

// Tells one claim from all others, in any process. Never 0.
int64_t new_claim_token();

}  // namespace eleventh::detail
