#include "conformance/cli/starter.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "conformance/base/errors.h"
#include "conformance/base/file.h"
#include "conformance/base/text.h"

namespace eleventh::conformance {
namespace {

namespace fs = std::filesystem;

struct Kit {
  std::string_view language;
  std::string_view alias;
  std::string_view starter;
  // Shell commands, in which {0} is the folder.
  std::string_view build;
  std::string_view command;
};

constexpr std::array kKits{
    Kit{"python", "py", "starter.py", "", "python3 {0}/starter.py"},
    Kit{"javascript", "js", "starter.mjs", "", "node {0}/main.mjs"},
    Kit{"java", "java", "Starter.java", "javac -d {0}/classes {0}/*.java {0}/eleventh/*.java",
        "java -cp {0}/classes Starter"},
    Kit{"go", "golang", "starter.go", "go build -o {0}/starter {0}/*.go", "{0}/starter"}};

const Kit& kit_for(std::string_view language) {
  const auto wanted = upper_case(language);
  const auto* const kit = std::ranges::find_if(kKits, [&](const Kit& each) {
    return upper_case(each.language) == wanted || upper_case(each.alias) == wanted;
  });
  if (kit == kKits.end()) {
    throw UsageError(
        fmt::format("there is no kit for {}; there are python, javascript, java and go, and "
                    "adapter-protocol.md for the rest",
                    excerpt(language)));
  }
  return *kit;
}

std::vector<fs::path> files_in(const fs::path& source) {
  if (!fs::is_directory(source))
    throw UsageError(fmt::format("the kit is not installed at {}", source.string()));
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(source)) {
    if (entry.is_regular_file() && entry.path().parent_path().filename() != "__pycache__") {
      files.push_back(entry.path().lexically_relative(source));
    }
  }
  return files;
}

}  // namespace

std::string write_starter(std::string_view language, const fs::path& folder) {
  const auto& kit = kit_for(language);
  const auto source =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "share/eleventh/kits" / kit.language;
  const auto files = files_in(source);
  for (const auto& file : files) {
    if (fs::exists(fs::symlink_status(folder / file))) {
      throw UsageError(fmt::format("{} exists already; name another folder: --init {} FOLDER",
                                   (folder / file).string(), kit.language));
    }
  }
  for (const auto& file : files) write_file(folder / file, read_file(source / file));

  const auto quoted = shell_line({folder.string()});
  const auto build = kit.build.empty() ? "" : "  " + fmt::format(fmt::runtime(kit.build), quoted) + "\n";
  return fmt::format(
      "Wrote the kit, and a starter that binds a toy framework. Judge it:\n\n"
      "{}  eleventh-conformance --rule core --cases 300 -- {}\n\n"
      "Then put your framework in the toy's place, in {}/{}. The manual's page is adapter-kits.md.\n",
      build, fmt::format(fmt::runtime(kit.command), quoted), quoted, kit.starter);
}

}  // namespace eleventh::conformance
