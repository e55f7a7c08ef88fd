#include "loadgen/request/curl_options.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "loadgen/base/errors.h"

namespace eleventh::loadgen {
namespace {

using Effect = CurlEffect;

// Each option's spellings, with a space on both sides of each.
constexpr auto kOptions = std::to_array<std::pair<std::string_view, Effect>>({
    {" -s --silent -S --show-error -v --verbose -i --include -N --no-buffer -L --location -f --fail"
     " --fail-with-body --http1.1 --http2 --basic --no-progress-meter -# --progress-bar"
     " --location-trusted --post301 --post302 --post303 ",
     Effect::kNothing},
    {" -k --insecure ", Effect::kInsecure},
    {" -G --get ", Effect::kGet},
    {" -I --head ", Effect::kHead},
    {" --compressed ", Effect::kCompressed},
    {" -g --globoff ", Effect::kGlobOff},
    {" --path-as-is ", Effect::kPathAsIs},
    {" --http2-prior-knowledge ", Effect::kHttp2},
    {" -o --output -w --write-out -m --max-time --connect-timeout --retry -D --dump-header"
     " -c --cookie-jar --max-redirs ",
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
    {" -F --form ", Effect::kForm},
    {" --form-string ", Effect::kFormString},
});

}  // namespace

CurlEffect effect_of_curl_option(std::string_view option) {
  const std::string padded = fmt::format(" {} ", option);
  for (const auto& [spellings, effect] : kOptions) {
    if (!option.contains(' ') && spellings.contains(padded)) {
      return effect;
    }
  }
  throw UsageError(fmt::format("the curl option {} is not supported; remove it",
                               option.substr(0, option.find_first_of("= "))));
}

}  // namespace eleventh::loadgen
