#include "eleventh/db/result.h"

#include "db/array_text.h"
#include "db/column_types.h"

namespace eleventh {
namespace {

using detail::ArrayText;
using detail::ColumnKind;

ColumnKind kind_of(const PGresult* result, size_t column) {
  return detail::column_type(PQftype(result, static_cast<int>(column))).kind;
}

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

// The text ends in a NUL, be it libpq's or an element's.
void Row::parse(size_t column, std::string_view text, Bytes& value) const {
  if (kind_of(result_.get(), column) != ColumnKind::bytes || text.starts_with('{'))
    fail(column, "is not a bytea");
  size_t size = 0;
  const std::unique_ptr<unsigned char, decltype(&PQfreemem)> raw(
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(text.data()), &size), PQfreemem);
  if (!raw) throw std::bad_alloc();
  value.data.assign(reinterpret_cast<const char*>(raw.get()), size);
}

void Row::parse(size_t column, std::string_view text, Uuid& value) const {
  const std::optional<Uuid> uuid = parse_uuid(text);
  if (!uuid) fail(column, "is not a UUID");
  value = *uuid;
}

void Row::parse(size_t column, std::string_view text, Timestamp& value) const {
  const bool has_no_zone = kind_of(result_.get(), column) == ColumnKind::time_without_zone;
  const std::optional<Timestamp> time =
      has_no_zone ? parse_timestamp(std::string(text) + "Z") : parse_timestamp(text);
  if (!time) fail(column, "is not a time in the years 1 to 9999, in the DateStyle ISO");
  value = *time;
}

void Row::parse(size_t column, std::string_view text, Date& value) const {
  const std::optional<Date> date = parse_date(text);
  if (!date) fail(column, "is not a date in the years 1 to 9999, in the DateStyle ISO");
  value = *date;
}

void Row::parse(size_t column, std::string_view text, JsonText& value) const {
  if (kind_of(result_.get(), column) != ColumnKind::json) fail(column, "is not json or jsonb");
  value.text = text;
}

std::vector<std::optional<std::string>> Row::elements(size_t column, std::string_view text) const {
  using Token = ArrayText::Token;
  const detail::ColumnType type = detail::column_type(PQftype(result_.get(), static_cast<int>(column)));
  // Nothing tells an array of an enum from other text.
  const bool may_be_array = type.is_array || type.kind == ColumnKind::text;
  if (!may_be_array || !ArrayText::is_one(text)) fail(column, "is not an array");
  std::vector<std::optional<std::string>> all;
  ArrayText array(text);
  array.next();
  for (Token token; (token = array.next()) != Token::close;) {
    if (token != Token::element && token != Token::null) fail(column, "is not an array of one dimension");
    all.push_back(token == Token::null ? std::nullopt : std::optional(array.element()));
  }
  return all;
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
