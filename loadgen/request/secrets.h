#pragma once

#include <string>
#include <string_view>
#include <vector>

// Keeps credentials out of what is shown.
namespace eleventh::loadgen {

// Hides the user information of any URL or path, each parameter that is not a small number, and each
// part of the path that looks like a token.
std::string mask_url(std::string_view url);

// Hides, in text from a server, each word of `secrets`, each value with a name such as "password", and
// whatever looks like a token. `secrets` may be headers' values, forms or JSON, whose names stay.
std::string mask_text(std::string text, const std::vector<std::string_view>& secrets);

}  // namespace eleventh::loadgen
