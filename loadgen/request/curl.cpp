#include "loadgen/request/curl.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/request/shell_words.h"

namespace eleventh::loadgen {
namespace {

enum class Effect : std::uint8_t {
  // These take no value.
  kNothing,
  kInsecure,
  kGet,
  kHead,
  // These take one.
  kIgnoredValue,
  kUrl,
  kMethod,
  kHeader,
  kCookie,
  kAgent,
  kReferer,
  kUser,
  kBearer,
  kCaFile,
  kData,
  kDataRaw,
  kDataBinary,
  kDataEncoded,
  kJson,
};

// Each option's spellings, with a space on both sides of each.
constexpr auto kOptions = std::to_array<std::pair<std::string_view, Effect>>({
    {" -s --silent -S --show-error -v --verbose -i --include -N --no-buffer -L --location -f --fail"
     " --fail-with-body -g --globoff --compressed --http1.1 --http2 --basic --path-as-is"
     " --no-progress-meter ",
     Effect::kNothing},
    {" -k --insecure ", Effect::kInsecure},
    {" -G --get ", Effect::kGet},
    {" -I --head ", Effect::kHead},
    {" -o --output -w --write-out -m --max-time --connect-timeout --retry -D --dump-header"
     " -c --cookie-jar ",
     Effect::kIgnoredValue},
    {" --url ", Effect::kUrl},
    {" -X --request ", Effect::kMethod},
    {" -H --header ", Effect::kHeader},
    {" -b --cookie ", Effect::kCookie},
    {" -A --user-agent ", Effect::kAgent},
    {" -e --referer ", Effect::kReferer},
    {" -u --user ", Effect::kUser},
    {" --oauth2-bearer ", Effect::kBearer},
    {" --cacert ", Effect::kCaFile},
    {" -d --data --data-ascii ", Effect::kData},
    {" --data-raw ", Effect::kDataRaw},
    {" --data-binary ", Effect::kDataBinary},
    {" --data-urlencode ", Effect::kDataEncoded},
    {" --json ", Effect::kJson},
});

Effect effect_of(std::string_view option) {
  const std::string padded = fmt::format(" {} ", option);
  for (const auto& [spellings, effect] : kOptions) {
    if (option.find(' ') == std::string_view::npos && spellings.find(padded) != std::string_view::npos) {
      return effect;
    }
  }
  throw UsageError(fmt::format("the curl option {} is not supported; remove it",
                               option.substr(0, option.find_first_of("= "))));
}

class Importer {
 public:
  Importer(std::vector<std::string> words, const FileReader& read_file)
      : words_(std::move(words)), read_file_(&read_file) {}

  Request run() {
    next_ = !words_.empty() && words_[0] == "$" ? 1 : 0;  // A prompt that was copied too.
    if (next_ == words_.size() || (words_[next_] != "curl" && words_[next_] != "curl.exe")) {
      throw UsageError("the curl command must start with 'curl'");
    }
    for (++next_; next_ < words_.size();) {
      read_word(words_[next_++]);
    }
    return finish();
  }

 private:
  void read_word(const std::string& word) {
    if (!word.starts_with('-')) {
      apply(Effect::kUrl, word);
    } else if (word.starts_with("--")) {
      read_option(word, "");
    } else {
      // Short options may share a dash, and the last may run into its value: -sXPOST.
      const std::string_view letters = word;
      for (std::size_t i = 1; i < word.size(); ++i) {
        if (read_option(std::string{'-', word[i]}, letters.substr(i + 1))) {
          break;
        }
      }
    }
  }

  // Returns whether the option took a value.
  bool read_option(std::string_view option, std::string_view attached) {
    const Effect effect = effect_of(option);
    if (effect < Effect::kIgnoredValue) {
      apply(effect, "");
      return false;
    }
    if (attached.empty() && next_ == words_.size()) {
      throw UsageError(fmt::format("the curl option {} has no value", option));
    }
    apply(effect, attached.empty() ? words_[next_++] : std::string(attached));
    return true;
  }

  void apply(Effect effect, const std::string& value) {
    switch (effect) {
      case Effect::kNothing:
      case Effect::kIgnoredValue:
        break;
      case Effect::kInsecure:
        request_.insecure = true;
        break;
      case Effect::kGet:
        data_in_query_ = true;
        break;
      case Effect::kHead:
        request_.method = "HEAD";
        break;
      case Effect::kUrl:
        urls_.push_back(value);
        break;
      case Effect::kMethod:
        request_.method = value;
        break;
      case Effect::kHeader:
        add_header(value);
        break;
      case Effect::kCookie:
        if (value.find('=') == std::string::npos) {
          throw UsageError("curl's cookie files are not supported; write -b 'name=value'");
        }
        cookies_ += (cookies_.empty() ? "" : "; ") + value;
        break;
      case Effect::kAgent:
        add_header("User-Agent:" + value);
        break;
      case Effect::kReferer:
        add_header("Referer:" + value);
        break;
      case Effect::kUser:
        credentials_ = value;
        break;
      case Effect::kBearer:
        add_header("Authorization: Bearer " + value);
        break;
      case Effect::kCaFile:
        request_.ca_file = value;
        break;
      default:
        add_data(effect, value);
    }
  }

  void add_header(std::string line) {
    if (line.ends_with(';') && line.find(':') == std::string::npos) {
      line.back() = ':';  // How browsers copy a header that has no value.
    }
    request_.headers.push_back(Header::parse(line));
  }

  [[nodiscard]] std::string data(Effect effect, const std::string& value) const {
    if (effect == Effect::kDataEncoded) {
      const auto equals = value.find('=');
      const auto at = equals == std::string::npos ? value.find('@') : equals;
      if (at == std::string::npos) {
        return percent_encode(value);
      }
      const std::string rest = value.substr(at + 1);
      return value.substr(0, at) + (at == 0 ? "" : "=") +
             percent_encode(at == equals ? rest : (*read_file_)(rest));
    }
    if (effect == Effect::kDataRaw || !value.starts_with('@')) {
      return value;
    }
    std::string content = (*read_file_)(value.substr(1));
    if (effect == Effect::kData) {
      std::erase_if(content, [](char c) { return c == '\r' || c == '\n'; });
    }
    return content;
  }

  void add_data(Effect effect, const std::string& value) {
    json_ = json_ || effect == Effect::kJson;
    std::string& body = request_.body ? *request_.body : request_.body.emplace();
    body += (body.empty() || json_ ? "" : "&") + data(effect, value);
  }

  void add_default(const std::string& name, const std::string& value) {
    if (!value.empty() && request_.header(to_lower(name)) == nullptr) {
      request_.headers.push_back({name, value});
    }
  }

  Request finish() {
    if (urls_.size() != 1) {
      throw UsageError(fmt::format("the curl command must have one URL, not {}", urls_.size()));
    }
    std::string& url = urls_.front();
    if (data_in_query_ && request_.body) {
      url += (url.find('?') == std::string::npos ? '?' : '&') + *request_.body;
      request_.body.reset();
    }
    request_.url = Url::parse(url);
    if (!credentials_.empty()) {
      request_.url.credentials = credentials_;
    }
    add_default("Cookie", cookies_);
    if (json_) {
      add_default("Content-Type", "application/json");
      add_default("Accept", "application/json");
    } else if (request_.body) {
      add_default("Content-Type", "application/x-www-form-urlencoded");
    }
    return std::move(request_);
  }

  std::vector<std::string> words_;
  const FileReader* read_file_;
  std::size_t next_ = 0;
  Request request_;
  std::vector<std::string> urls_;
  std::string cookies_;
  std::string credentials_;
  bool data_in_query_ = false;
  bool json_ = false;
};

}  // namespace

Request import_curl(std::string_view command, const FileReader& read_file) {
  return Importer(split_shell_words(command), read_file).run();
}

}  // namespace eleventh::loadgen
