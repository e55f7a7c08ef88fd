#include "eleventh/http/metrics_route.h"

#include "eleventh/lifecycle/metrics.h"

namespace eleventh {
namespace {

struct RequestTimes {
  static constexpr std::array<std::string_view, 4> kClasses{"2xx", "3xx", "4xx", "5xx"};

  std::array<DurationHistogram, kClasses.size()> by_class;
  MetricsSource source{[this](MetricsWriter& out) {
    for (size_t i = 0; i < kClasses.size(); ++i) {
      out.histogram("eleventh_http_request_seconds", "From a request's first byte to its completion.",
                    by_class[i], {{"status", kClasses[i]}});
    }
  }};
};

}  // namespace

void mount_metrics(App& app, Block& block, std::string_view path) {
  app.on_complete([times = std::make_shared<RequestTimes>()](Exchange& exchange) {
    times->by_class[exchange.response().status() / 100 - 2].record(Clock::now() - exchange.started_at());
  });
  block.get(path, [](Exchange& exchange) {
    exchange.response().header("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    exchange.send(metrics_text());
  });
}

}  // namespace eleventh
