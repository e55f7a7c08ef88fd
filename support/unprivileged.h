// For servers that refuse to run as root.
#pragma once

#include <string>
#include <vector>

namespace eleventh::support {

// The command as the user nobody if this process is root's, and in the root folder.
std::vector<std::string> unprivileged(std::vector<std::string> command);
// Gives a file or folder to that user. Throws std::runtime_error.
void hand_over(const std::string& path);

}  // namespace eleventh::support
