// Any text is either refused with std::invalid_argument, or is a schedule whose slots move forward.
#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "eleventh/jobs/schedule.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace std::chrono_literals;
  try {
    const auto schedule = eleventh::Schedule::cron({reinterpret_cast<const char*>(data), size});
    eleventh::Instant last = std::chrono::sys_days(2027y / 10 / 31);  // Clocks go back in an hour.
    for (int slot = 0; slot < 3; ++slot) {
      const eleventh::Instant next = schedule.next_after(last, "Europe/Paris");
      if (next <= last || schedule.next_after(next - 1us, "Europe/Paris") != next) std::abort();
      last = next;
    }
  } catch (const std::invalid_argument&) {
    // Refused.
  }
  return 0;
}
