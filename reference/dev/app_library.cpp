#include "reference/dev/app_library.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <boost/core/demangle.hpp>
#include <fstream>
#include <iostream>

#include "eleventh/threads/this_thread.h"
#include "support/process.h"

namespace eleventh::dev {
namespace {

using namespace std::chrono_literals;

ServiceBuilder open_library(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "eleventh_app") : nullptr;
  if (entry != nullptr) return reinterpret_cast<decltype(&eleventh_app)>(entry);
  std::string cause = dlerror();
  if (cause.starts_with(path + ": ")) cause.erase(0, path.size() + 2);
  if (const size_t at = cause.rfind(" _Z"); at != std::string::npos)
    cause = cause.substr(0, at + 1) + boost::core::demangle(cause.c_str() + at + 1);
  throw std::runtime_error(cause);
}

}  // namespace

std::optional<AppLibrary::Stamp> AppLibrary::stamp() const {
  std::error_code missing;
  const Stamp now{last_write_time(path_, missing), file_size(path_, missing)};
  return missing ? std::nullopt : std::optional(now);
}

ServiceBuilder AppLibrary::load() {
  std::ifstream file(path_, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path_.string());
  // A private copy: the loader would reuse a path that it knows, and a rewrite would change running code.
  const int copy = memfd_create(path_.filename().c_str(), MFD_CLOEXEC);
  const std::string copy_path = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(copy);
  std::ofstream(copy_path, std::ios::binary) << file.rdbuf();
  // A file that is cut short, or a static initialiser that crashes, takes its process down.
  const support::Finished trial = support::run({"/proc/self/exe", kTrialFlag, copy_path}, 30s);
  if (trial.status != 0) {
    close(copy);
    throw std::runtime_error("cannot load " + path_.string() + ": " +
                             (trial.status == 1 ? trial.error_output : "it crashes while loading"));
  }
  return open_library(copy_path);
}

int AppLibrary::run_trial(const char* path) {
  try {
    open_library(path);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what();
    return 1;
  }
}

void AppLibrary::await_rebuild() {
  for (std::optional<Stamp> seen = loaded_;;) {
    this_thread::sleep_for(100ms);
    const std::optional<Stamp> before = std::exchange(seen, stamp());
    if (seen && seen == before && seen != loaded_) {
      loaded_ = seen;
      return;
    }
  }
}

}  // namespace eleventh::dev
