#include "support/postgres.h"

#include <glob.h>

#include <csignal>
#include <random>
#include <stdexcept>

#include "support/unprivileged.h"

namespace eleventh::support {
namespace {

using namespace std::chrono_literals;

// Removes the folder if the owner dies without running its destructors. The outer shell dies with the owner,
// which closes the pipe that the inner one reads. An orderly end kills both at once.
constexpr const char* kJanitor = R"(mkfifo "$0/owner" || exit
(exec <"$0/owner"; echo ready; read -r _; sleep 0.2; rm -rf "$0" || { sleep 5; rm -rf "$0"; }) &
exec sleep infinity 3>"$0/owner")";

// Debian keeps the server's programs off PATH.
std::string program(const std::string& name) {
  glob_t found{};
  const bool packaged = glob(("/usr/lib/postgresql/*/bin/" + name).c_str(), 0, nullptr, &found) == 0;
  std::string path = packaged ? found.gl_pathv[found.gl_pathc - 1] : name;
  globfree(&found);
  return path;
}

std::string random_password() {
  std::random_device random;
  std::string password;
  while (password.size() < 32) password += std::to_string(random());
  return password;
}

}  // namespace

ThrowawayPostgres::ThrowawayPostgres(std::vector<std::string> settings)
    : settings_(std::move(settings)), password_(random_password()) {
  prepare_folder();
  create_cluster();
  start();
}

ThrowawayPostgres::ThrowawayPostgres(StandbyOf source)
    : settings_(source.primary.settings_), password_(source.primary.password_) {
  prepare_folder();
  const Finished copied = run(
      unprivileged({program("pg_basebackup"), "--no-sync", "--checkpoint=fast", "--write-recovery-conf",
                    "--dbname=" + source.primary.url(), "--pgdata=" + (folder_.path() / "data").string()}));
  if (copied.status != 0) throw std::runtime_error("cannot copy the primary:\n" + copied.error_output);
  start();
}

void ThrowawayPostgres::prepare_folder() {
  janitor_ = std::make_unique<Process>(std::vector<std::string>{"sh", "-c", kJanitor, folder_.path()});
  janitor_->read_line(60s);
  hand_over(folder_.path());
}

ThrowawayPostgres::~ThrowawayPostgres() { stop(); }

void ThrowawayPostgres::create_cluster() {
  const std::string password_file = folder_.write("password", password_);
  hand_over(password_file);
  const Finished created =
      run(unprivileged({program("initdb"), "--no-sync", "--encoding=UTF8", "--locale=C",
                        "--username=postgres", "--auth=scram-sha-256", "--pwfile=" + password_file,
                        "--pgdata=" + (folder_.path() / "data").string()}));
  if (created.status != 0) {
    throw std::runtime_error(
        "cannot create a throwaway PostgreSQL (install the server, or pass --database):\n" +
        created.error_output);
  }
}

void ThrowawayPostgres::start() {
  std::vector<std::string> command{program("postgres"), "-D", folder_.path() / "data", "-p",
                                   std::to_string(port())};
  // Shared memory lives in the folder or is anonymous, so that none is left behind.
  std::vector<std::string> settings{
      "listen_addresses=127.0.0.1", "unix_socket_directories=",        "fsync=off",
      "max_connections=300",        "dynamic_shared_memory_type=mmap", "lc_messages=C"};
  settings.insert(settings.end(), settings_.begin(), settings_.end());
  for (const std::string& setting : settings) command.insert(command.end(), {"-c", setting});
  server_ = std::make_unique<Process>(unprivileged(std::move(command)));
  if (!server_->wait_for_error_output("is ready to accept", 60s)) {
    throw std::runtime_error("PostgreSQL did not start:\n" + server_->error_output());
  }
}

void ThrowawayPostgres::stop() {
  if (!server_) return;
  server_->signal(SIGQUIT);
  server_->wait(30s);
  server_.reset();
}

std::string ThrowawayPostgres::url_via(uint16_t port) const {
  return "postgresql://postgres:" + password_ + "@127.0.0.1:" + std::to_string(port) + "/postgres";
}

}  // namespace eleventh::support
