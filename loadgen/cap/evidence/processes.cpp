#include "loadgen/cap/evidence/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <memory>
#include <span>
#include <sstream>

#include "loadgen/base/text.h"
#include "loadgen/cap/evidence/descriptor.h"

namespace eleventh::loadgen::cap {
namespace {

namespace fs = std::filesystem;

template <typename Number>
Number number_in(std::string_view text) {
  Number number{};
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::vector<std::string> words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string first_line(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

// Visits the entries whose names are numbers. There can be tens of thousands, so each is reached from its
// open folder, which saves the kernel most of the walk.
void for_each_number(const fs::path& path, const std::function<void(int folder, const char* name)>& visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9') {
      visit(dirfd(folder.get()), entry->d_name);
    }
  }
}

std::string_view filled(std::span<const char> buffer, ssize_t size) {
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

fs::path folder_of(int pid) { return fmt::format("/proc/{}", pid); }

}  // namespace

OpenFiles read_open_files(const std::stop_token& stop) {
  constexpr std::string_view kSocket = "socket:[";
  OpenFiles files;
  std::array<char, PATH_MAX> buffer{};
  for_each_number("/proc", [&](int /*folder*/, const char* process) {
    const int pid = number_in<int>(process);
    if (pid == getpid() || stop.stop_requested()) {
      return;
    }
    for_each_number(folder_of(pid) / "fd", [&](int folder, const char* descriptor) {
      const std::string_view target =
          filled(buffer, readlinkat(folder, descriptor, buffer.data(), buffer.size()));
      ++files.counts[pid];
      if (target.starts_with(kSocket)) {
        files.socket_owners[number_in<std::uint32_t>(target.substr(kSocket.size()))].push_back(pid);
      } else if (target.contains("/sess")) {
        files.has_session_file[pid] = true;
      }
    });
  });
  return files;
}

std::map<int, ThreadTime> read_threads(int pid) {
  std::map<int, ThreadTime> threads;
  std::array<char, 64> buffer{};  // Three numbers: the two times and a count.
  for_each_number(folder_of(pid) / "task", [&](int folder, const char* thread) {
    const Descriptor file(openat(folder, (std::string(thread) + "/schedstat").c_str(), O_RDONLY | O_CLOEXEC));
    const std::string_view line = filled(buffer, read(file.get(), buffer.data(), buffer.size()));
    threads[number_in<int>(thread)] = {.running = number_in<std::uint64_t>(line),
                                       .runnable = number_in<std::uint64_t>(line.substr(line.find(' ') + 1))};
  });
  return threads;
}

double read_cpu_seconds(int pid) {
  constexpr std::size_t kUserTime = 11;  // Counted from the field after the name. The system's time follows.
  const std::string stat = first_line(folder_of(pid) / "stat");
  const std::vector<std::string> fields = words_of(stat.substr(stat.rfind(')') + 1));
  if (fields.size() <= kUserTime + 1) {
    return 0;
  }
  return (number_in<double>(fields[kUserTime]) + number_in<double>(fields[kUserTime + 1])) /
         static_cast<double>(sysconf(_SC_CLK_TCK));
}

MachineTime read_machine_time() {
  constexpr std::size_t kIdle = 4;
  constexpr std::size_t kWaitingForDisk = 5;
  constexpr std::size_t kStolen = 8;  // The fields after it repeat time that is counted before.
  const std::vector<std::string> fields = words_of(first_line("/proc/stat"));
  MachineTime time;
  for (std::size_t i = 1; i < std::min(fields.size(), kStolen + 1); ++i) {
    time.total += number_in<double>(fields[i]);
    time.busy += i == kIdle || i == kWaitingForDisk ? 0 : number_in<double>(fields[i]);
  }
  return time;
}

// The kernel keeps 15 characters of the name. The rest is in the command line, if that starts with the
// program.
std::string read_program(int pid) {
  constexpr std::size_t kLongestName = 15;
  const std::string name = first_line(folder_of(pid) / "comm");
  const std::string command = first_line(folder_of(pid) / "cmdline");
  const std::string file =
      fs::path(command.substr(0, command.find_first_of(std::string_view(" \0", 2)))).filename();
  return printable(name.size() == kLongestName && file.starts_with(name) ? file : name);
}

int read_descriptor_limit(int pid) {
  std::ifstream limits(folder_of(pid) / "limits");
  constexpr std::string_view kName = "Max open files";
  for (std::string line; std::getline(limits, line);) {
    if (line.starts_with(kName)) {
      return number_in<int>(trim(std::string_view(line).substr(kName.size())));
    }
  }
  return 0;
}

// A waiter's line reads "1: -> FLOCK ADVISORY WRITE pid ...".
std::vector<int> read_lock_waiters() {
  constexpr std::size_t kPid = 5;
  std::vector<int> waiters;
  std::ifstream locks("/proc/locks");
  for (std::string line; std::getline(locks, line);) {
    if (const std::vector<std::string> words = words_of(line); words.size() > kPid && words[1] == "->") {
      waiters.push_back(number_in<int>(words[kPid]));
    }
  }
  return waiters;
}

}  // namespace eleventh::loadgen::cap
