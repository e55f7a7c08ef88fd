#include "threads/stack_trace.h"

#include <execinfo.h>
#include <fmt/core.h>

#include <array>
#include <bit>
#include <stacktrace>

namespace eleventh::detail {

size_t record_stack(std::span<void*, kMaxFrames> addresses) {
  return static_cast<size_t>(backtrace(addresses.data(), kMaxFrames));
}

void record_stack(std::vector<void*>& addresses) {
  std::array<void*, kMaxFrames> found{};
  addresses.assign(found.begin(), found.begin() + record_stack(found));
}

std::string format_stack(std::span<void* const> addresses) {
  constexpr size_t kLongestName = 120;
  std::string text;
  for (void* address : addresses) {
    if (address == nullptr) continue;
    // A return address belongs to the line after the call. An entry is its address, but has no constructor
    // for one.
    const auto frame = std::bit_cast<std::stacktrace_entry>(static_cast<char*>(address) - 1);
    std::string name = frame.description();
    if (name.contains("record_stack") || name == "make_fcontext") continue;
    if (name.size() > kLongestName) name = name.substr(0, kLongestName) + "...";
    const std::string file = frame.source_file();
    if (name.empty()) name = fmt::format("{}", address);
    text += "  at " + name;
    if (!file.empty())
      text += " (" + file.substr(file.rfind('/') + 1) + ":" + std::to_string(frame.source_line()) + ")";
    text += '\n';
  }
  return text;
}

}  // namespace eleventh::detail
