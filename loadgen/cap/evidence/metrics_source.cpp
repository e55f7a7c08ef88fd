#include "loadgen/cap/evidence/metrics_source.h"

#include <fmt/format.h>
#include <httplib.h>

#include <charconv>
#include <cmath>
#include <utility>

#include "loadgen/base/clock.h"
#include "loadgen/base/errors.h"
#include "loadgen/base/text.h"

namespace eleventh::loadgen::cap {
namespace {

// A full service may not answer a scrape at all, and users wait meanwhile.
constexpr Duration kLongestScrape = 1500ms;
constexpr std::size_t kLargestScrape = std::size_t{16} << 20U;

// Label values are quoted, and may hold spaces and braces.
std::size_t end_of_series(std::string_view line) {
  bool quoted = false;
  bool in_labels = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (quoted) {
      i += c == '\\' ? 1 : 0;
      quoted = c != '"';
    } else if (c == '"' || c == '{' || c == '}') {
      quoted = c == '"';
      in_labels = c != '}';
    } else if ((c == ' ' || c == '\t') && !in_labels) {
      return i;
    }
  }
  return line.size();
}

}  // namespace

std::map<std::string, double> parse_gauges(std::string_view text) {
  constexpr std::string_view kType = "# TYPE ";
  std::map<std::string, double> gauges;
  std::string_view other_family;  // The counter, histogram or summary whose lines these are.
  for (text = without_bom(text); !text.empty();) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1);
    const std::string_view line = trim(text.substr(0, end + 1));
    text.remove_prefix(end + 1);
    if (line.starts_with(kType)) {
      const std::string_view rest = line.substr(kType.size());
      const bool gauge = rest.ends_with(" gauge") || rest.ends_with(" untyped") || rest.ends_with(" unknown");
      other_family = gauge ? "" : rest.substr(0, rest.find(' '));
    } else if (!line.starts_with('#') && (other_family.empty() || !line.starts_with(other_family))) {
      const std::string_view series = line.substr(0, end_of_series(line));
      const std::string_view number = trim(line.substr(series.size()));
      double value = 0;
      if (std::from_chars(number.data(), number.data() + number.size(), value).ec == std::errc() &&
          std::isfinite(value)) {
        gauges[printable(series)] = value;
      }
    }
  }
  return gauges;
}

MetricsSource::MetricsSource(Url url, Trust trust) : url_(std::move(url)), trust_(std::move(trust)) {
  if (parse_gauges(scrape()).empty()) {
    throw NoJudgement(fmt::format("--metrics {} has no gauges in Prometheus' text format", url_.masked()));
  }
}

std::string MetricsSource::scrape() const {
  httplib::Client client(fmt::format("{}://{}", url_.tls() ? "https" : "http", url_.authority));
  client.set_connection_timeout(kLongestScrape);
  client.set_read_timeout(kLongestScrape);
  client.set_url_encode(false);
  client.enable_server_certificate_verification(!trust_.insecure);
  if (!trust_.ca_file.empty()) {
    client.set_ca_cert_path(trust_.ca_file);
  }
  httplib::Headers headers{{"Accept", "text/plain"}};
  if (!url_.credentials.empty()) {
    headers.emplace("Authorization", "Basic " + to_base64(url_.credentials));
  }
  std::string body;
  const Instant deadline = Clock::now() + kLongestScrape;
  const httplib::Result result = client.Get(url_.target, headers, [&](const char* data, std::size_t size) {
    body.append(data, size);
    return body.size() <= kLargestScrape && Clock::now() < deadline;
  });
  if (!result || result->status != 200) {
    throw NoJudgement(fmt::format(
        "--metrics {} {}", url_.masked(),
        result ? fmt::format("answers HTTP {}", result->status)
               : fmt::format("gives no whole answer within {} and 16 MiB", to_text(kLongestScrape))));
  }
  return body;
}

void MetricsSource::add_to(Snapshot& snapshot, const std::stop_token& /*stop*/) {
  try {
    snapshot.gauges = parse_gauges(scrape());
  } catch (const NoJudgement& failure) {
    snapshot.gaps.push_back(fmt::format("Under load, {}.", failure.what()));
  }
}

}  // namespace eleventh::loadgen::cap
