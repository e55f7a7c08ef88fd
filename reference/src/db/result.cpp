#include "eleventh/db/result.h"

#include <libpq-fe.h>

namespace eleventh {
namespace {

constexpr Oid kBytea = 17;

}  // namespace

size_t Row::size() const { return PQnfields(result_.get()); }

std::optional<std::string_view> Row::field(size_t column) const {
  if (column >= size()) throw DatabaseError("the result has no column " + std::to_string(column));
  const auto row = static_cast<int>(index_);
  const auto number = static_cast<int>(column);
  const int length = PQgetlength(result_.get(), row, number);
  if (length == 0 && PQgetisnull(result_.get(), row, number) != 0) return std::nullopt;
  return std::string_view(PQgetvalue(result_.get(), row, number), length);
}

size_t Row::column_named(std::string_view name) const {
  for (int column = 0; column < PQnfields(result_.get()); ++column) {
    if (name == PQfname(result_.get(), column)) return column;
  }
  throw DatabaseError("the result has no column '" + std::string(name) + "'");
}

Bytes Row::bytes(size_t column) const {
  if (PQftype(result_.get(), static_cast<int>(column)) != kBytea) fail(column, "is not a bytea");
  const char* escaped = PQgetvalue(result_.get(), static_cast<int>(index_), static_cast<int>(column));
  size_t size = 0;
  const std::unique_ptr<unsigned char, decltype(&PQfreemem)> raw(
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(escaped), &size), PQfreemem);
  if (!raw) throw std::bad_alloc();
  return {std::string(reinterpret_cast<const char*>(raw.get()), size)};
}

void Row::fail(size_t column, const char* problem) const {
  throw DatabaseError(std::string("column '") + PQfname(result_.get(), static_cast<int>(column)) + "' " +
                      problem);
}

Result::Result(pg_result* result) : result_(result, PQclear) {}

size_t Result::size() const { return PQntuples(result_.get()); }

size_t Result::affected() const { return std::strtoull(PQcmdTuples(result_.get()), nullptr, 10); }

Row Result::one() const {
  if (size() != 1) throw DatabaseError("expected one row, and got " + std::to_string(size()));
  return {result_, 0};
}

}  // namespace eleventh
