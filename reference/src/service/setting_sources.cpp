// The three places that settings come from.

#include <fmt/core.h>
#include <toml++/toml.h>
#include <unistd.h>

#include <algorithm>

#include "eleventh/service/settings.h"
#include "http/text.h"

namespace eleventh {
namespace {

constexpr uintmax_t kLargestFile = 1UL << 20;

class FileReader {
 public:
  FileReader(Settings& settings, std::string path) : settings_(settings), path_(std::move(path)) {}

  void read(const toml::table& table, const std::string& prefix) {
    for (const auto& [name, node] : table) {
      const std::string key = prefix + std::string(name.str());
      if (const toml::table* nested = node.as_table()) {
        read(*nested, key + ".");
        continue;
      }
      const std::string origin = fmt::format("{}:{}", path_, name.source().begin.line);
      const auto [earlier, is_new] =
          origins_.try_emplace(settings_.set(key, text_of(node, origin), origin), origin);
      if (!is_new)
        throw SettingsError(fmt::format("{}: {} is also set at {}", origin, earlier->first, earlier->second));
    }
  }

 private:
  static std::string text_of(const toml::node& node, const std::string& origin) {
    if (node.is_string()) return node.as_string()->get();
    if (node.is_integer()) return std::to_string(node.as_integer()->get());
    if (node.is_floating_point()) return fmt::format("{}", node.as_floating_point()->get());
    if (node.is_boolean()) return node.as_boolean()->get() ? "true" : "false";
    throw SettingsError(origin + ": a value must be text, a number, true or false");
  }

  Settings& settings_;
  const std::string path_;
  std::map<std::string, std::string> origins_;
};

using Flags = std::vector<std::pair<std::string_view, std::string_view>>;

Flags split_flags(int argc, const char* const* argv) {
  Flags flags;
  for (int i = 1; i < argc; ++i) {
    std::string_view rest = argv[i];
    if (!rest.starts_with("--"))
      throw SettingsError(fmt::format("argument {} is not of the form --key=value", i));
    const bool joined = rest.contains('=');
    const std::string_view key = detail::take_until(rest, '=').substr(2);
    if (!joined && i + 1 == argc) throw SettingsError(fmt::format("--{} needs a value", key));
    flags.emplace_back(key, joined ? rest : argv[++i]);
  }
  return flags;
}

}  // namespace

void Settings::read_file(const std::filesystem::path& path) {
  std::error_code error;
  const uintmax_t size = file_size(path, error);
  if (error) throw SettingsError(fmt::format("cannot read {}: {}", path.string(), error.message()));
  if (size > kLargestFile) throw SettingsError(path.string() + " is larger than 1 MiB");
  try {
    FileReader(*this, path).read(toml::parse_file(path.string()), "");
  } catch (const toml::parse_error& malformed) {
    throw SettingsError(fmt::format("{}:{}: {}", path.string(), std::max(malformed.source().begin.line, 1U),
                                    malformed.description()));
  }
}

void Settings::read_environment() {
  // Only the sections' names count, as other programs set ELEVENTH_ variables too: Kubernetes, for a service.
  constexpr std::array kSections{"threads_", "server_", "sse_", "db_", "mq_", "scheduler_", "app_"};
  constexpr std::string_view kPrefix = "ELEVENTH_";
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view value = *entry;
    const std::string_view name = detail::take_until(value, '=');
    if (!name.starts_with(kPrefix)) continue;
    std::string key(name.substr(kPrefix.size()));
    std::ranges::transform(key, key.begin(), detail::to_lower);
    if (std::ranges::any_of(kSections, [&](const char* section) { return key.starts_with(section); }))
      set(key, value, name);
  }
}

Settings Settings::load(int argc, const char* const* argv) {
  const Flags flags = split_flags(argc, argv);
  Settings settings;
  bool has_file = false;
  for (const auto& [key, value] : flags) {
    if (key == "config") settings.read_file(value);
    has_file = has_file || key == "config";
  }
  if (!has_file && std::filesystem::exists("eleventh.toml")) settings.read_file("eleventh.toml");
  settings.read_environment();
  for (const auto& [key, value] : flags) {
    if (key != "config") settings.set(key, value, "the command line");
  }
  return settings;
}

}  // namespace eleventh
