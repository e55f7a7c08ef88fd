// Every part's options, from a TOML file, the environment and flags; each overrides the one before.
//
//   [db] maximum_pool_size = 20      ELEVENTH_DB_MAXIMUM_POOL_SIZE=20      --db.maximum_pool_size=20
//
// Keys ignore letter case, "_" and "-", so maximumPoolSize is the same key. The names after "app." and
// "mq.thread_count." keep the spelling in which they are first set; the environment gives lower case.
#pragma once

#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

#include "eleventh/db/pool.h"
#include "eleventh/http/server.h"
#include "eleventh/jobs/queue.h"
#include "eleventh/jobs/scheduler.h"
#include "eleventh/threads/runtime.h"

namespace eleventh {

// Names the key and where it stood, but never its value, which may be a secret.
class SettingsError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// Everything here throws SettingsError for an unknown key or a bad value.
struct Settings {
  // Reads the file that --config names, or else ./eleventh.toml if it exists; then the environment; then the
  // flags.
  static Settings load(int argc, const char* const* argv);
  // A line for each key.
  static std::string help();

  void read_file(const std::filesystem::path& path);
  void read_environment();
  // `origin` is where the key stood, for errors. Returns the key's usual spelling.
  std::string set(std::string_view key, std::string_view value, std::string_view origin);
  // The value of app.NAME, in any spelling.
  const std::string& required(std::string_view name) const;

  RuntimeOptions threads;
  ServerOptions server;
  PoolOptions db;
  QueueOptions mq;
  SchedulerOptions scheduler;
  size_t platform_pool_size = 200;         // What server.platform_threads becomes if virtual threads are off.
  std::map<std::string, std::string> app;  // Your own: app.greeting is app.at("greeting").
};

}  // namespace eleventh
