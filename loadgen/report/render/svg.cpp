#include "loadgen/report/render/svg.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "loadgen/base/text.h"

namespace eleventh::loadgen {
namespace {

// Maps values from zero, or from one if logarithmic, to pixels.
class Axis {
 public:
  Axis(double highest, bool logarithmic, double from, double to) : log_(logarithmic), from_(from), to_(to) {
    highest = highest > 0 ? highest : 1;
    if (log_) {
      top_ = std::max(highest, 2.0);
      step_ = top_ > 2048 ? 4 : 2;
      return;
    }
    const double decade = std::pow(10, std::floor(std::log10(highest / 6)));
    for (const double factor : {10, 5, 2, 1}) {
      step_ = highest / (factor * decade) <= 6 ? factor * decade : step_;
    }
    top_ = std::ceil(highest / step_) * step_;
  }

  [[nodiscard]] double place(double value) const {
    return from_ + ((to_ - from_) * (log_ ? std::log(value) / std::log(top_) : value / top_));
  }

  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; tick(i) <= top_ * 1.001; ++i) {
      values.push_back(tick(i));
    }
    return values;
  }

 private:
  [[nodiscard]] double tick(int index) const { return log_ ? std::pow(step_, index) : step_ * index; }

  bool log_;
  double from_;
  double to_;
  double top_ = 1;
  double step_ = 1;
};

std::string tick_text(double value) {
  return value >= 10'000 ? fmt::format("{:g}k", value / 1000) : fmt::format("{:g}", value);
}

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escape_markup(text));
}

std::string rule(double x1, double y1, double x2, double y2, std::string_view style = "grid") {
  return fmt::format(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", style, x1, y1, x2, y2);
}

std::string open_svg(double width, double height, std::string_view name) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", width, height,
                     escape_markup(name));
}

std::string draw(const Chart::Line& line, const Axis& x, const Axis& y) {
  constexpr std::size_t kMostDots = 40;
  std::string path;
  std::string dots;
  for (const auto& [across, up] : line.points) {
    path += fmt::format("{:.1f},{:.1f} ", x.place(across), y.place(up));
    if (line.points.size() <= kMostDots) {
      dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5"><title>{:g}: {:.6g}</title></circle>)",
                          x.place(across), y.place(up), across, up);
    }
  }
  return fmt::format(R"(<g class="{}"><polyline points="{}"/>{}</g>)", class_of(line.tone), path, dots);
}

}  // namespace

std::string_view class_of(Tone tone) {
  constexpr std::array kClasses{"good", "bad", "warning", "neutral"};
  return kClasses.at(static_cast<std::size_t>(tone));
}

std::string to_svg(const Chart& chart) {
  constexpr double kLeft = 44;
  constexpr double kRight = 424;
  constexpr double kTop = 14;
  constexpr double kBottom = 164;
  double widest = 0;
  double highest = 0;
  for (const Chart::Line& line : chart.lines) {
    for (const auto& [across, up] : line.points) {
      widest = std::max(widest, across);
      highest = std::max(highest, up);
    }
  }
  const Axis x(widest, chart.log_x, kLeft, kRight);
  const Axis y(highest, false, kBottom, kTop);
  std::string svg = open_svg(440, 200, chart.title);
  for (const double tick : y.ticks()) {
    svg += rule(kLeft, y.place(tick), kRight, y.place(tick)) +
           label(kLeft - 6, y.place(tick) + 4, "end", tick_text(tick));
  }
  for (const double tick : x.ticks()) {
    svg += label(x.place(tick), kBottom + 15, "middle", tick_text(tick));
  }
  svg += label((kLeft + kRight) / 2, kBottom + 31, "middle", chart.x_label);
  if (chart.cap) {
    const double at = x.place(*chart.cap);
    svg += rule(at, kTop, at, kBottom, "cap") + label(at, kTop - 4, "middle", "cap " + tick_text(*chart.cap));
  }
  for (const Chart::Line& line : chart.lines) {
    svg += draw(line, x, y);
  }
  return svg + "</svg>";
}

// Boxes joined by bands, each as thick as its count of connections.
std::string to_svg(const std::vector<Station>& route) {
  constexpr double kWidth = 904;
  constexpr double kMiddle = 42;
  constexpr double kHeight = 48;
  const double box = std::min(128.0, kWidth * 0.65 / static_cast<double>(route.size()));
  const double step = std::min(260.0, (kWidth - box - 2) / static_cast<double>(route.size() - 1));
  const int most = std::max(std::ranges::max(route, {}, &Station::onward).onward, 1);
  std::string svg = open_svg(kWidth, 88, "The way of the users' connections");
  double left = 1;
  for (const Station& station : route) {
    if (station.onward > 0) {
      const double band = std::max(40.0 * station.onward / most, 1.5);
      svg += fmt::format(R"(<rect class="band {}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                         station.lacks.empty() ? "neutral" : "bad", left + box, kMiddle - (band / 2),
                         step - box, band);
      svg += label(left + ((box + step) / 2), kMiddle - (band / 2) - 5, "middle",
                   std::to_string(station.onward));
    }
    svg += fmt::format(
        R"(<g class="station {}"><rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" rx="6"/>{}</g>)",
        station.lacks.empty() ? "neutral" : "bad", left, kMiddle - (kHeight / 2), box, kHeight,
        label(left + (box / 2), kMiddle + 4, "middle", station.name));
    svg += station.lacks.empty()
               ? ""
               : label(left + (box / 2), kMiddle + 40, "middle", "ran out: " + station.lacks);
    left += step;
  }
  return svg + "</svg>";
}

std::string to_svg(const std::vector<Lane>& timeline) {
  constexpr double kLane = 15;
  const double bottom = kLane * static_cast<double>(timeline.size());
  double latest = 0;
  for (const Lane& lane : timeline) {
    latest = std::max(latest, lane.spans.empty() ? 0 : lane.spans.back().to);
  }
  const Axis x(latest, false, 70, 880);
  std::string svg = open_svg(904, bottom + 20, "Timeline of the users");
  for (const double tick : x.ticks()) {
    svg += rule(x.place(tick), 0, x.place(tick), bottom) +
           label(x.place(tick), bottom + 14, "middle", tick_text(tick) + " s");
  }
  double top = 0;
  for (const Lane& lane : timeline) {
    svg += lane.spans.empty() ? label(74, top + 11, "start", lane.label)
                              : label(62, top + 11, "end", lane.label);
    for (const Lane::Span& span : lane.spans) {
      svg += fmt::format(
          R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="11"><title>{:.3f} s to {:.3f} s</title></rect>)",
          class_of(span.tone), x.place(span.from), top + 2,
          std::max(x.place(span.to) - x.place(span.from), 1.5), span.from, span.to);
    }
    top += kLane;
  }
  return svg + "</svg>";
}

}  // namespace eleventh::loadgen
