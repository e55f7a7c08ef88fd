#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "eleventh/service/service.h"

namespace eleventh::dev {

// The shared library of an app under development, which its build may rewrite at any moment.
class AppLibrary {
 public:
  // The argument with which this program runs itself to try a library.
  static constexpr const char* kTrialFlag = "--try-library";

  explicit AppLibrary(std::filesystem::path path) : path_(std::move(path)), loaded_(stamp()) {}

  // Loads the file as it is now. It is never unloaded, since work that it left running may still use its
  // code. Blocks; throws std::runtime_error with the cause.
  ServiceBuilder load();
  // Parks until the file has changed and then stayed the same for a moment. A cancellation point.
  void await_rebuild();
  // The whole program, under kTrialFlag.
  static int run_trial(const char* path);

 private:
  using Stamp = std::pair<std::filesystem::file_time_type, uintmax_t>;
  std::optional<Stamp> stamp() const;

  const std::filesystem::path path_;
  std::optional<Stamp> loaded_;
};

}  // namespace eleventh::dev
