#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "conformance/engine/profile.h"

namespace eleventh::conformance {

// Says what could stand in the place of a value. `key` is that of the nearest enclosing object.
using Replacements = std::function<std::vector<json::value>(std::string_view key, const json::value& value)>;

// A copy of `input` for each replacement of each value in it, outer values first.
std::vector<Case> variants(const Case& input, const Replacements& replacements);

// `list` without its halves, then without each element.
std::vector<json::value> shorter_lists(const json::array& list);

// Case number `index` of `count`. It depends on nothing but the arguments.
GeneratedCase generate_case(const Property& property, std::uint64_t seed, int index, int count);

// Shrinks a case for as long as a variant `still_fails`: by RapidCheck's shrinks, then by the property's
// cuts.
//
// The cuts do what RapidCheck cannot. When it shrinks a draw it makes all later ones afresh, so it cannot
// take one element out of a list and keep the rest, and it never goes below a generator's least. Alone it
// left the larger case for 9 of 11 mutants, with up to 9 steps where the cuts leave 4.
void minimise(const Property& property, const GeneratedCase& generated,
              const std::function<bool(const Case&)>& still_fails, const std::function<bool()>& out_of_time);

}  // namespace eleventh::conformance
