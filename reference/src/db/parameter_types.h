#pragma once

#include <libpq-fe.h>

#include <algorithm>
#include <vector>

#include "eleventh/db/parameter.h"

namespace eleventh::detail {

inline constexpr Oid kBytea = 17;

// The types that we state for a statement's parameters; 0 leaves one to the server. Raw bytes must state
// theirs, or four of them could be taken for an integer.
using ParameterTypes = std::vector<Oid>;

inline Oid type_of(const Parameter& parameter) { return parameter.is_bytea() ? kBytea : 0; }

inline bool have_types(Parameters parameters, const ParameterTypes& types) {
  return std::ranges::equal(parameters, types, {}, type_of);
}

inline ParameterTypes types_of(Parameters parameters) {
  ParameterTypes types(parameters.size());
  std::ranges::transform(parameters, types.begin(), type_of);
  return types;
}

}  // namespace eleventh::detail
