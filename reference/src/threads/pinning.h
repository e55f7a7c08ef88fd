// Finds out which virtual thread is keeping a carrier, by interrupting that carrier with a signal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "eleventh/threads/time.h"

namespace eleventh::detail {

class Carrier;

struct Pinning {
  std::string who;  // Such as "virtual thread 'http' during GET /report".
  std::vector<void*> stack;
};

// Thread-safe; blocks. Nothing if the carrier ends its turn first, or does not answer.
std::optional<Pinning> sample_pinning(Carrier& carrier, uint64_t turn, Duration patience);

}  // namespace eleventh::detail
