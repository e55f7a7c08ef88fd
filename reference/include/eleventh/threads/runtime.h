// The carriers: the few OS threads that run all virtual threads.
//
// A program needs no Runtime of its own; the first virtual thread starts one with the defaults. To choose the
// options, make one before anything else of this library, so that it is also the last to go:
//
//   Runtime runtime({.carriers = 4});
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

#include "eleventh/threads/time.h"

namespace eleventh {
namespace detail {
class CarrierGroup;
}

struct RuntimeOptions {
  size_t carriers = 0;            // 0: available_cpus().
  size_t stack_size = 8UL << 20;  // Address space for each virtual thread; only touched pages use memory.
  size_t offload_threads = 64;    // The most platform threads that offload() runs at once.
  // A virtual thread that keeps its carrier this long is logged with its stack. 0 turns that off.
  Duration pinning_threshold = std::chrono::milliseconds(500);
};

class Runtime {
 public:
  // Throws std::logic_error if one is running already.
  explicit Runtime(const RuntimeOptions& options = {});
  // Waits for every virtual thread to end. Call it from a platform thread.
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  // These two describe the running runtime, and may be called from anywhere.
  static size_t carriers();
  static size_t live_threads();

 private:
  std::unique_ptr<detail::CarrierGroup> group_;
};

// The CPUs that this process's affinity and its cgroup's quota (v1 or v2, rounded up) allow.
// `root` is where /proc and /sys are found.
size_t available_cpus(const std::filesystem::path& root = "/");

}  // namespace eleventh
