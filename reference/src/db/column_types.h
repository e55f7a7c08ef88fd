// What we know of PostgreSQL's built-in types, whose ids never change.
#pragma once

#include <libpq-fe.h>

#include <algorithm>
#include <array>

#include "db/parameter_types.h"

namespace eleventh::detail {

enum class ColumnKind { text, number, boolean, bytes, json, time_with_zone, time_without_zone };

struct ColumnType {
  ColumnKind kind = ColumnKind::text;
  bool is_array = false;
};

inline ColumnType column_type(Oid id) {
  struct BuiltIn {
    Oid id;
    Oid array_id;
    ColumnKind kind;
  };
  using enum ColumnKind;
  static constexpr auto kBuiltIns = std::to_array<BuiltIn>({
      {16, 1000, boolean},
      {kBytea, 1001, bytes},
      {19, 1003, text},    // name
      {20, 1016, number},  // int8
      {21, 1005, number},  // int2
      {23, 1007, number},  // int4
      {25, 1009, text},
      {114, 199, json},
      {650, 651, text},     // cidr
      {700, 1021, number},  // float4
      {701, 1022, number},  // float8
      {869, 1041, text},    // inet
      {1042, 1014, text},   // char(n)
      {1043, 1015, text},   // varchar
      {1082, 1182, text},   // date
      {1083, 1183, text},   // time
      {1114, 1115, time_without_zone},
      {1184, 1185, time_with_zone},
      {1186, 1187, text},    // interval
      {1700, 1231, number},  // numeric
      {2950, 2951, text},    // uuid
      {3802, 3807, json},    // jsonb
  });
  // Of ranges, multiranges, geometric types, bits, money, and the like.
  static constexpr auto kOtherArrays = std::to_array<Oid>(
      {143,  629,  719,  775,  791,  1002, 1017, 1018, 1019, 1027, 1028, 1040, 1270, 1561, 1563, 2210, 2211,
       3221, 3643, 3645, 3905, 3907, 3909, 3911, 3913, 3927, 4073, 6150, 6151, 6152, 6153, 6155, 6157});
  for (const BuiltIn& type : kBuiltIns) {
    if (id == type.id || id == type.array_id) return {type.kind, id == type.array_id};
  }
  return {text, std::ranges::contains(kOtherArrays, id)};
}

}  // namespace eleventh::detail
