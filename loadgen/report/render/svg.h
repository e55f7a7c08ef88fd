#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loadgen/report/render/page.h"

namespace eleventh::loadgen {

// The CSS class that gives a tone its colour.
std::string_view class_of(Tone tone);

std::string to_svg(const Chart& chart);
std::string to_svg(const std::vector<Station>& route);
std::string to_svg(const std::vector<Lane>& timeline);

}  // namespace eleventh::loadgen
