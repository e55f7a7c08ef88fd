// Runs work that would hold a carrier up, a long computation or another library's blocking call, on a
// platform thread.
//
//   std::string digest = offload([&] { return hash_password(password); });
#pragma once

#include <utility>

#include "eleventh/threads/outcome.h"
#include "eleventh/threads/task.h"

namespace eleventh {
namespace detail {
void run_offloaded(Task task);
}

// Parks until the work ends, and returns or throws what it did. The work sees the caller's scoped values and
// joins its transaction, but has thread-locals of its own. Not a cancellation point, as foreign code cannot
// be stopped.
template <class F>
std::invoke_result_t<F&> offload(F function) {
  Outcome<std::invoke_result_t<F&>> outcome;
  detail::run_offloaded([&] { outcome.capture(function); });
  if constexpr (std::is_void_v<std::invoke_result_t<F&>>) {
    outcome.get();
  } else {
    return std::move(outcome.get());
  }
}

}  // namespace eleventh
