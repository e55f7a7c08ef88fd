#pragma once

#include <span>
#include <string>
#include <vector>

namespace eleventh::detail {

inline constexpr size_t kMaxFrames = 48;

// The caller's return addresses. The first form is safe in a signal handler once either has been called.
size_t record_stack(std::span<void*, kMaxFrames> addresses);
void record_stack(std::vector<void*>& addresses);

// A line for each frame. Slow, as it reads debug information: not for a carrier.
std::string format_stack(std::span<void* const> addresses);

}  // namespace eleventh::detail
