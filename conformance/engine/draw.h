#pragma once

// RapidCheck's generators, for use inside a property's `generate`, which runs under rc::gen::exec.

#include <initializer_list>
#include <iterator>

namespace eleventh::conformance::draw {

// From `least` to `most`, both included.
int between(int least, int most);
// The same, but `most` is within reach only at RapidCheck's full size.
int sized(int least, int most);
// It shrinks to false.
inline bool percent(int chance) { return between(1, 100) > 100 - chance; }

// It shrinks towards the first.
template <typename Choices>
auto pick(const Choices& choices) {
  return *std::next(std::begin(choices), between(0, static_cast<int>(std::size(choices)) - 1));
}
template <typename Choice>
Choice pick(std::initializer_list<Choice> choices) {
  return *(choices.begin() + between(0, static_cast<int>(choices.size()) - 1));
}

}  // namespace eleventh::conformance::draw
