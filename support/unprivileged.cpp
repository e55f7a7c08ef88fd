#include "support/unprivileged.h"

#include <pwd.h>
#include <unistd.h>

#include <stdexcept>

namespace eleventh::support {

// Changing user clears the parent-death signal, so it is set again.
std::vector<std::string> unprivileged(std::vector<std::string> command) {
  std::vector<std::string> prefix{"setpriv", "--pdeathsig=QUIT"};
  if (geteuid() == 0) prefix.insert(prefix.end(), {"--reuid=nobody", "--regid=nogroup", "--clear-groups"});
  prefix.insert(prefix.end(), {"env", "--chdir=/"});
  command.insert(command.begin(), prefix.begin(), prefix.end());
  return command;
}

void hand_over(const std::string& path) {
  if (geteuid() != 0) return;
  const passwd* nobody = getpwnam("nobody");
  if (nobody == nullptr || chown(path.c_str(), nobody->pw_uid, nobody->pw_gid) != 0) {
    throw std::runtime_error("cannot give " + path + " to the user nobody");
  }
}

}  // namespace eleventh::support
