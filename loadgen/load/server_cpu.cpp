#include "loadgen/load/server_cpu.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

namespace eleventh::loadgen {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

// As they appear among a process's descriptors: "socket:[inode]".
std::vector<std::string> listening_sockets(int port) {
  std::vector<std::string> sockets;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream file(table);
    for (std::string line; std::getline(file, line);) {
      const auto words = words_of(line);
      if (words.size() > 9 && words[3] == "0A" && words[1].ends_with(fmt::format(":{:04X}", port))) {
        sockets.push_back(fmt::format("socket:[{}]", words[9]));
      }
    }
  }
  return sockets;
}

bool holds_any(const fs::path& process, const std::vector<std::string>& sockets) {
  std::error_code error;  // Processes come and go, and other users' are closed to us.
  for (fs::directory_iterator entry(process / "fd", error), end; entry != end; entry.increment(error)) {
    if (std::ranges::find(sockets, fs::read_symlink(*entry, error).string()) != sockets.end()) {
      return true;
    }
  }
  return false;
}

double seconds_of(const std::string& ticks) {
  return std::stod(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

}  // namespace

ServerCpu::ServerCpu(const Url& url) {
  if (!url.is_loopback()) {
    return;
  }
  const std::vector<std::string> sockets = listening_sockets(std::stoi(url.port));
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error), end; entry != end; entry.increment(error)) {
    if (holds_any(*entry, sockets)) {
      processes_.push_back(entry->path().string());
    }
  }
}

ServerCpu::Reading ServerCpu::read() const {
  Reading reading{.at = Clock::now()};
  for (const std::string& process : processes_) {
    const std::string stat = first_line(process + "/stat");
    const auto after_name = words_of(stat.substr(stat.rfind(')') + 1));
    if (after_name.size() > 12) {
      reading.server_seconds += seconds_of(after_name[11]) + seconds_of(after_name[12]);  // User, system.
    }
  }
  const auto totals = words_of(first_line("/proc/stat"));
  for (std::size_t i = 1; i < std::min<std::size_t>(totals.size(), 9); ++i) {
    const bool idle = i == 4 || i == 5;  // Idle, and waiting for a disk.
    reading.machine_seconds += seconds_of(totals[i]);
    reading.machine_busy_seconds += idle ? 0 : seconds_of(totals[i]);
  }
  return reading;
}

std::optional<ServerCpu::Use> ServerCpu::since(const Reading& before) const {
  const Reading now = read();
  if (processes_.empty() || now.machine_seconds <= before.machine_seconds) {
    return std::nullopt;
  }
  return Use{(now.server_seconds - before.server_seconds) / to_seconds(now.at - before.at),
             (now.machine_busy_seconds - before.machine_busy_seconds) /
                 (now.machine_seconds - before.machine_seconds)};
}

}  // namespace eleventh::loadgen
