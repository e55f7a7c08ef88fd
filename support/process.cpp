#include "support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>
#include <stdexcept>
#include <system_error>

namespace eleventh::support {
namespace {

struct Pipe {
  Pipe() {
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  }
  ~Pipe() {
    close(ends[0]);
    close_writer();
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  void close_writer() {
    if (ends[1] >= 0) close(ends[1]);
    ends[1] = -1;
  }
  std::array<int, 2> ends{};
};

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> with_inherited(std::vector<std::string> environment) {
  const std::vector<std::string> overrides = environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('=') + 1);
    if (std::ranges::none_of(overrides, [&](const std::string& own) { return own.starts_with(name); })) {
      environment.emplace_back(text);
    }
  }
  return environment;
}

// Runs between fork and exec, so it makes only async-signal-safe calls.
[[noreturn]] void become(char** command, char** environment, int out, int err, int failure) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  execvpe(command[0], command, environment);
  const int error = errno;
  _exit(write(failure, &error, sizeof error) > 0 ? 127 : 126);
}

pid_t spawn(std::vector<std::string>& command, const ProcessOptions& options, int out, int err) {
  if (command.empty()) throw std::system_error(EINVAL, std::generic_category(), "empty command");
  std::vector<std::string> environment = with_inherited(options.environment);
  std::vector<char*> argv = pointers_to(command);
  std::vector<char*> envp = pointers_to(environment);
  Pipe failure;
  const pid_t pid = fork();
  if (pid < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid == 0) {
    become(argv.data(), envp.data(), options.share_output ? STDOUT_FILENO : out,
           options.share_output ? STDERR_FILENO : err, failure.ends[1]);
  }
  failure.close_writer();
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(failure.ends[0], &error, sizeof error)) > 0) {
    waitpid(pid, nullptr, 0);
    throw std::system_error(error, std::generic_category(), "cannot start " + command[0]);
  }
  return pid;
}

}  // namespace

Process::Process(std::vector<std::string> command, ProcessOptions options) {
  std::promise<void> promise;
  std::future<void> started = promise.get_future();
  // The parent-death signal follows the forking thread, so that thread lasts as long as the child.
  parent_ = std::thread([this, command = std::move(command), options = std::move(options),
                         promise = std::move(promise)]() mutable {
    std::optional<Pipe> out;
    std::optional<Pipe> err;
    try {
      pid_ = spawn(command, options, out.emplace().ends[1], err.emplace().ends[1]);
    } catch (...) {
      promise.set_exception(std::current_exception());
      return;
    }
    out->close_writer();
    err->close_writer();
    promise.set_value();
    drain(out->ends[0], err->ends[0]);
  });
  try {
    started.get();
  } catch (...) {
    parent_.join();
    throw;
  }
}

Process::~Process() {
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  parent_.join();
  waitpid(pid_, nullptr, 0);
}

void Process::drain(int out, int err) {
  const int exit_event = static_cast<int>(syscall(SYS_pidfd_open, pid_, 0));
  std::array<pollfd, 3> watched{{{out, POLLIN, 0}, {err, POLLIN, 0}, {exit_event, POLLIN, 0}}};
  const std::array<std::string*, 2> sinks{&output_, &error_output_};
  std::vector<char> buffer(1UL << 16);  // A whole pipe, so one pass after the exit reads all that is left.
  do {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[2].revents != 0) poll(watched.data(), sinks.size(), 0);
    for (size_t i = 0; i < sinks.size(); ++i) {
      if (watched[i].revents == 0) continue;
      const ssize_t size = TEMP_FAILURE_RETRY(read(watched[i].fd, buffer.data(), buffer.size()));
      if (size <= 0) {
        watched[i].fd = -1;
        continue;
      }
      const std::lock_guard lock(mutex_);
      if (sinks[i]->size() > kMaxOutput) sinks[i]->erase(0, kMaxOutput / 2);
      sinks[i]->append(buffer.data(), size);
      changed_.notify_all();
    }
  } while (watched[2].revents == 0);
  close(exit_event);

  // Not reaped until the destructor, so that the id cannot pass to a stranger while we may still signal it.
  siginfo_t info{};
  TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &info, WEXITED | WNOWAIT));
  const std::lock_guard lock(mutex_);
  status_ = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
  changed_.notify_all();
}

std::optional<std::string> Process::read_line(Timeout timeout) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, timeout, [&] { return status_ || output_.contains('\n'); });
  const size_t end = output_.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = output_.substr(0, end);
  output_.erase(0, end + 1);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

std::string Process::output() const {
  const std::lock_guard lock(mutex_);
  return output_;
}

std::string Process::error_output() const {
  const std::lock_guard lock(mutex_);
  return error_output_;
}

bool Process::wait_for_error_output(std::string_view text, Timeout timeout) {
  const auto seen = [&] { return error_output_.contains(text); };
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, timeout, [&] { return status_ || seen(); });
  return seen();
}

void Process::signal(int number) { kill(pid_, number); }

std::optional<int> Process::wait(Timeout timeout) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, timeout, [&] { return status_.has_value(); });
  return status_;
}

int Process::stop(Timeout grace) {
  kill(-pid_, SIGTERM);
  wait(grace);
  kill(-pid_, SIGKILL);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return status_.has_value(); });
  return *status_;
}

Finished run(std::vector<std::string> command, Process::Timeout timeout, ProcessOptions options) {
  const std::string name = command.at(0);
  Process process(std::move(command), std::move(options));
  const std::optional<int> status = process.wait(timeout);
  if (!status) throw std::runtime_error(name + " did not end in time:\n" + process.error_output());
  return {*status, process.output(), process.error_output()};
}

}  // namespace eleventh::support
