#include "eleventh/lifecycle/generation.h"

#include <filesystem>
#include <fstream>
#include <map>

#include "eleventh/threads/log.h"
#include "eleventh/threads/this_thread.h"
#include "eleventh/threads/thread_dump.h"

namespace eleventh {
namespace {

using namespace std::chrono_literals;

// Names by thread id.
std::map<std::string, std::string> platform_threads() {
  std::map<std::string, std::string> threads;
  std::error_code ignored;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    std::string name;
    if (std::getline(std::ifstream(task.path() / "comm"), name)) threads[task.path().filename()] = name;
  }
  return threads;
}

// These serve every generation.
bool belongs_to_the_runtime(const std::string& name) {
  return name == "http" || name == "http accept" || name.starts_with("11th-");
}

}  // namespace

Generation::Generation(Shutdown& shutdown) : shutdown_(shutdown), mark_(shutdown.mark()) {
  for (const ThreadInfo& thread : snapshot_threads().threads) earlier_virtual_threads_.insert(thread.id);
  for (const auto& thread : platform_threads()) earlier_platform_threads_.insert(thread.first);
}

Generation::~Generation() {
  if (!stopped_) stop();
}

StopReport Generation::stop() {
  const CancelShield shield;
  stopped_ = true;
  StopReport report{shutdown_.run(mark_)};
  while (!objects_.empty()) objects_.pop_back();
  // A thread that was told to stop, and not joined, gets a moment to go.
  const Deadline patience = deadline_after(250ms);
  while (!(report.left_running = new_threads()).empty() && Clock::now() < patience)
    this_thread::sleep_for(10ms);
  for (const std::string& name : report.left_running) {
    log(LogLevel::warning, "the old app left '" + name + "' running; add a way to stop it to Shutdown");
  }
  return report;
}

std::vector<std::string> Generation::new_threads() const {
  std::vector<std::string> names;
  for (const ThreadInfo& thread : snapshot_threads().threads) {
    if (earlier_virtual_threads_.contains(thread.id) || thread.id == this_thread::id()) continue;
    if (!belongs_to_the_runtime(thread.name)) {
      names.push_back(thread.name.empty() ? "virtual thread #" + std::to_string(thread.id) : thread.name);
    }
  }
  for (const auto& [id, name] : platform_threads()) {
    if (!earlier_platform_threads_.contains(id) && !belongs_to_the_runtime(name)) {
      names.push_back(std::string(name).append(" (platform thread ").append(id).append(")"));
    }
  }
  return names;
}

}  // namespace eleventh
