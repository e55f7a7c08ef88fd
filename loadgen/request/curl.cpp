#include "loadgen/request/curl.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <utility>

#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"
#include "loadgen/request/cmd_words.h"
#include "loadgen/request/curl_options.h"
#include "loadgen/request/multipart.h"
#include "loadgen/request/shell_words.h"

namespace eleventh::loadgen {
namespace {

using Effect = CurlEffect;

// curl reads [1-9] and {a,b} in a URL as lists, unless they are escaped. {{user}} is none.
std::string without_globs(std::string url) {
  static const RE2 kSeveral(R"((?:^|[^\\])(?:\[(?:\d+-\d+|[a-zA-Z]-[a-zA-Z])(?::\d+)?\]|\{[^{}]*,[^{}]*\}))");
  static const RE2 kListOfOne(R"((\\.|\{\{\w+\}\})|\{([^{}]+)\})");
  static const RE2 kEscaped(R"(\\([\[\]{}]))");
  if (RE2::PartialMatch(url, kSeveral)) {
    throw UsageError("curl would make several URLs of the brackets or braces in this one; add --globoff");
  }
  RE2::GlobalReplace(&url, kListOfOne, "\\1\\2");
  RE2::GlobalReplace(&url, kEscaped, "\\1");
  return url;
}

std::string form_encode(std::string_view text) { return replace_all(percent_encode(text), "%20", "+"); }

class Importer {
 public:
  Importer(std::vector<std::string> words, const FileReader& read_file)
      : words_(std::move(words)), read_file_(&read_file) {}

  CurlCommand run() {
    next_ = !words_.empty() && words_[0] == "$" ? 1 : 0;  // A prompt that was copied too.
    if (next_ == words_.size() || (words_[next_] != "curl" && words_[next_] != "curl.exe")) {
      throw UsageError("the curl command must start with 'curl'; in a browser, choose Copy as cURL");
    }
    for (++next_; next_ < words_.size();) {
      read_word(words_[next_++]);
    }
    return finish();
  }

 private:
  void read_word(const std::string& word) {
    if (word == ";" || word == "&") {
      return;  // What browsers put between the commands of "Copy all".
    }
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
    const Effect effect = effect_of_curl_option(option);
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
        trust_.insecure = true;
        break;
      case Effect::kGet:
        data_in_query_ = true;
        break;
      case Effect::kHead:
        head_ = true;
        break;
      case Effect::kCompressed:
        defaults_["Accept-Encoding"] = "deflate, gzip, br, zstd";
        break;
      case Effect::kGlobOff:
        globs_ = false;
        break;
      case Effect::kPathAsIs:
        path_as_is_ = true;
        break;
      case Effect::kHttp2:
        http2_ = true;
        break;
      case Effect::kForm:
        form_.add(value, *read_file_);
        break;
      case Effect::kFormString:
        form_.add_literal(value);
        break;
      case Effect::kUrl:
        urls_.push_back(value);
        break;
      case Effect::kMethod:
        request_.method = value;
        break;
      case Effect::kHeader:
        add_headers(value);
        break;
      case Effect::kCookie:
        if (!value.contains('=')) {
          throw UsageError("curl's cookie files are not supported; write -b 'name=value'");
        }
        defaults_["Cookie"] += (defaults_.contains("Cookie") ? "; " : "") + value;
        break;
      case Effect::kAgent:
        defaults_["User-Agent"] = value;
        break;
      case Effect::kReferer:
        defaults_["Referer"] = value.substr(0, value.find(";auto"));
        break;
      case Effect::kUser:
        credentials_ = !value.contains(':') ? value + ':' : value;
        break;
      case Effect::kBearer:
        defaults_["Authorization"] = "Bearer " + value;
        break;
      case Effect::kCaFile:
        trust_.ca_file = value;
        break;
      default:
        add_data(effect, value);
    }
  }

  void add_headers(const std::string& value) {
    const std::string file = value.starts_with('@') ? (*read_file_)(value.substr(1)) : "";
    for (std::string_view line :
         value.starts_with('@') ? split(without_bom(file), "\r\n") : std::vector<std::string_view>{value}) {
      line = trim(line);
      const bool has_no_value = line.ends_with(';') && !line.contains(':');
      request_.headers.push_back(Header::parse(
          has_no_value ? std::string(line.substr(0, line.size() - 1)) + ':' : std::string(line)));
      request_.headers.back().sent_if_empty = has_no_value;
    }
  }

  [[nodiscard]] std::string data(Effect effect, const std::string& value) const {
    if (effect == Effect::kDataEncoded) {
      const auto equals = value.find('=');
      const auto at = equals == std::string::npos ? value.find('@') : equals;
      if (at == std::string::npos) {
        return form_encode(value);
      }
      const std::string rest = value.substr(at + 1);
      return value.substr(0, at) + (at == 0 ? "" : "=") +
             form_encode(at == equals ? rest : (*read_file_)(rest));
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
    const char* separator = request_.body && effect != Effect::kJson ? "&" : "";
    (request_.body ? *request_.body : request_.body.emplace()) += separator + data(effect, value);
  }

  void finish_url() {
    if (urls_.size() != 1) {
      throw UsageError(fmt::format("the curl command must have one URL, not {}", urls_.size()));
    }
    std::string url = globs_ ? without_globs(urls_.front()) : urls_.front();
    url.erase(std::min(url.find('#'), url.size()));
    if (data_in_query_ && request_.body) {
      url += (url.contains('?') ? '&' : '?') + *request_.body;
      request_.body.reset();
    }
    request_.url = Url::parse(url, Url::Encoding::kAsCurl);
    if (!path_as_is_) {
      request_.url.remove_dot_segments();
    }
    if (!credentials_.empty()) {
      request_.url.credentials = credentials_;
    }
  }

  void finish_body() {
    if (!form_.empty()) {
      if (request_.body) {
        throw UsageError("the curl command has both a form and data");
      }
      const std::string* stated = request_.header("content-type");
      request_.body = form_.body();
      request_.set_header(
          {"Content-Type",
           fmt::format("{}; boundary={}",
                       stated != nullptr ? stated->substr(0, stated->find(';')) : "multipart/form-data",
                       MultipartForm::kBoundary)});
    } else if (json_) {
      defaults_["Content-Type"] = defaults_["Accept"] = "application/json";
    } else if (request_.body) {
      defaults_["Content-Type"] = "application/x-www-form-urlencoded";
    }
  }

  CurlCommand finish() {
    finish_url();
    finish_body();
    if (head_ && request_.method.empty()) {
      request_.method = "HEAD";
    }
    for (const auto& [name, value] : defaults_) {
      if (request_.header(to_lower(name)) == nullptr) {
        request_.headers.push_back({name, value});
      }
    }
    return {std::move(request_), trust_, http2_};
  }

  std::vector<std::string> words_;
  const FileReader* read_file_;
  std::size_t next_ = 0;
  Request request_;
  Trust trust_;
  std::vector<std::string> urls_;
  std::map<std::string, std::string> defaults_;  // Headers that -H overrides.
  MultipartForm form_;
  std::string credentials_;
  bool data_in_query_ = false;
  bool json_ = false;
  bool http2_ = false;
  bool head_ = false;
  bool globs_ = true;
  bool path_as_is_ = false;
};

}  // namespace

CurlCommand import_curl(std::string_view command, const FileReader& read_file) {
  return Importer(is_quoted_for_cmd(command) ? split_cmd_words(command) : split_shell_words(command),
                  read_file)
      .run();
}

}  // namespace eleventh::loadgen
