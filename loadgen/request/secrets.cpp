#include "loadgen/request/secrets.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "loadgen/base/text.h"
#include "loadgen/request/url.h"
#include "loadgen/request/variables.h"

namespace eleventh::loadgen {
namespace {

constexpr std::string_view kMask = "***";

// Shorter words are too often part of ordinary text.
constexpr std::size_t kShortestSecret = 6;

// Fewer characters than this would make a guessable token, and many a name is as long.
constexpr std::size_t kShortestToken = 16;

bool is_secret_name(std::string_view name) {
  constexpr std::array kSecretWords{"auth", "code",   "key",     "otp", "pass", "pin",
                                    "pw",   "secret", "session", "sid", "sig",  "token"};
  const std::string lower = to_lower(name);
  return std::ranges::any_of(kSecretWords, [&](const char* word) { return lower.contains(word); });
}

bool is_placeholder(std::string_view text) {
  const std::vector<std::string_view> names = placeholders_in(text);
  return names.size() == 1 && names.front().size() + std::string_view("{{}}").size() == text.size();
}

bool is_harmless_parameter(std::string_view name, std::string_view value) {
  const bool small_number =
      value.size() <= 6 && value.find_first_not_of("0123456789.") == std::string_view::npos;
  return (small_number && !is_secret_name(name)) || is_placeholder(value);
}

bool has_digit(std::string_view text) { return text.find_first_of("0123456789") != std::string_view::npos; }

// Words and slugs keep digits and capitals to their edges. Random text has them throughout.
bool looks_like_token(std::string_view word) {
  if (word.size() < kShortestToken) {
    return false;
  }
  const auto long_and_numbered = [](std::string_view part) {
    return part.size() >= kShortestToken && has_digit(part);
  };
  std::size_t digit_changes = 0;
  std::size_t case_changes = 0;
  for (std::size_t i = 1; i < word.size(); ++i) {
    const auto before = static_cast<unsigned char>(word[i - 1]);
    const auto after = static_cast<unsigned char>(word[i]);
    if (std::isalnum(before) != 0 && std::isalnum(after) != 0) {
      digit_changes += (std::isdigit(before) != 0) != (std::isdigit(after) != 0) ? 1 : 0;
      case_changes += std::islower(before) != 0 && std::isupper(after) != 0 ? 1 : 0;
    }
  }
  constexpr std::size_t kMostDigitChangesInAName = 3;
  constexpr std::size_t kShortestMeanWord = 4;
  return std::ranges::any_of(split(word, "-_"), long_and_numbered) ||
         digit_changes > kMostDigitChangesInAName || (case_changes + 1) * kShortestMeanWord > word.size();
}

std::string mask_tokens(std::string_view text) {
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  std::string masked;
  while (!text.empty()) {
    const auto size = static_cast<std::size_t>(std::ranges::find_if_not(text, in_word) - text.begin());
    const std::string_view word = text.substr(0, std::max<std::size_t>(size, 1));
    masked += looks_like_token(word) ? kMask : word;
    text.remove_prefix(word.size());
  }
  return masked;
}

// After a segment such as "token", one that is no plain word is taken to be that token.
std::string mask_path(std::string_view path) {
  std::string masked;
  for (std::string_view previous; !path.empty();) {
    const std::string_view segment = path.substr(0, path.find('/'));
    const bool named = is_secret_name(previous) && segment.size() >= kShortestSecret && has_digit(segment);
    masked += named ? std::string(kMask) : mask_tokens(segment);
    masked += path.substr(segment.size(), 1);
    path.remove_prefix(std::min(segment.size() + 1, path.size()));
    previous = segment;
  }
  return masked;
}

}  // namespace

std::string mask_url(std::string_view url) {
  std::string masked;
  if (const auto slashes = url.find("//");
      slashes != std::string_view::npos && slashes == url.find_first_of("/?")) {
    const std::string_view origin = url.substr(0, url.find_first_of("/?#", slashes + 2));
    const auto at = origin.rfind('@');
    masked = at == std::string_view::npos
                 ? origin
                 : std::string(origin.substr(0, slashes + 2)).append(kMask).append(origin.substr(at));
    url.remove_prefix(origin.size());
  }
  constexpr std::string_view kSeparators = "?&;#";
  const std::string_view path = url.substr(0, url.find_first_of(kSeparators));
  masked += mask_path(path);
  for (url.remove_prefix(path.size()); !url.empty();) {
    const std::string_view piece = url.substr(0, url.find_first_of(kSeparators, 1));
    url.remove_prefix(piece.size());
    // A parameter with no name keeps only its separator.
    const auto equals = piece.find('=');
    const std::string_view name = piece.substr(0, equals == std::string_view::npos ? 1 : equals + 1);
    const std::string_view value = piece.substr(name.size());
    masked.append(name).append(is_harmless_parameter(name, value) ? value : kMask);
  }
  return masked;
}

std::string mask_text(std::string text, const std::vector<std::string_view>& secrets) {
  static const RE2 kNamedSecret(
      R"re((?i)((?:token|secret|pass(?:word|wd)?|pwd?|key|session(?:_?id)?|sid)(?:"\s*:\s*"|=))[^"&\s]+)re");
  RE2::GlobalReplace(&text, kNamedSecret, "\\1***");
  for (const std::string_view secret : secrets) {
    if (secret.size() >= kShortestSecret) {
      text = replace_all(replace_all(text, secret, kMask), percent_encode(secret), kMask);
    }
    for (const std::string_view word : split(secret, " \t\r\n:;=&?,\"{}[]")) {
      const std::string_view next = secret.substr(static_cast<std::size_t>(word.end() - secret.begin()));
      const bool is_name =
          next.starts_with("\":") || (next.starts_with('=') && next.size() > 2 && next[1] != '=');
      if (word.size() >= kShortestSecret && !is_name) {
        text = replace_all(replace_all(text, word, kMask), percent_encode(word), kMask);
      }
    }
  }
  return mask_tokens(text);
}

}  // namespace eleventh::loadgen
