#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace eleventh::loadgen {

// What a report says, whether on a terminal or in a browser. All of its text is plain text.

enum class Tone : std::uint8_t { kGood, kBad, kWarning, kNeutral };

struct Row {
  std::string label;  // Empty to go on from the row above.
  std::string text;
};

struct Chart {
  struct Line {
    std::string name;
    Tone tone = Tone::kNeutral;
    std::vector<std::pair<double, double>> points;
  };

  std::string title;
  std::string x_label;
  std::vector<Line> lines;
  bool log_x = false;
  std::optional<double> cap;  // Marked on the x axis.
};

// One user's row in the timeline. A lane with no spans stands for users that are left out.
struct Lane {
  struct Span {
    double from = 0;  // Seconds.
    double to = 0;
    Tone tone = Tone::kNeutral;  // Served is good, waiting is a warning, refused is bad.
  };

  std::string label;
  std::vector<Span> spans;
};

// One stop on the way of users' connections.
struct Station {
  std::string name;
  int onward = 0;     // The connections from it to the next.
  std::string lacks;  // What has run out here, if anything has.
};

struct Page {
  std::string subject;  // The command and URL.
  std::string headline;
  Tone tone = Tone::kNeutral;
  std::vector<Row> evidence;
  std::vector<std::vector<std::string>> table;  // The first row is its head.
  std::vector<Row> advice;
  std::vector<Station> route;  // This, the timeline and the charts appear only in HTML.
  std::vector<Lane> timeline;
  std::vector<Chart> charts;
};

std::string to_terminal(const Page& page, bool colour);

// One file with no script and no outside reference.
std::string to_html(const Page& page);

}  // namespace eleventh::loadgen
