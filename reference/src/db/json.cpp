// JSON to and from the database.

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/serializer.hpp>

#include "db/array_text.h"
#include "db/column_types.h"
#include "eleventh/db/result.h"
#include "lifecycle/json_parser.h"

namespace eleventh {
namespace {

using detail::ArrayText;
using detail::ColumnKind;
using detail::ColumnType;

constexpr size_t kMostNesting = 1000;

// Writes rows as PostgreSQL's own to_json() would, straight from their text.
class RowWriter {
 public:
  explicit RowWriter(const PGresult* result) : result_(result) {
    for (int column = 0; column < PQnfields(result); ++column) {
      write_string(PQfname(result, column));
      columns_.push_back({(column > 0 ? "," : "") + std::exchange(text, {}) + ":",
                          detail::column_type(PQftype(result, column))});
    }
  }

  void write_row(int row) {
    text += '{';
    for (int column = 0; column < std::ssize(columns_); ++column) {
      const auto& [key, type] = columns_[column];
      text += key;
      const std::string_view value(PQgetvalue(result_, row, column), PQgetlength(result_, row, column));
      if (value.empty() && PQgetisnull(result_, row, column) != 0) {
        text += "null";
      } else if (type.is_array) {
        write_array(type.kind, value);
      } else {
        write_value(type.kind, value);
      }
    }
    text += '}';
  }

  std::string text;

 private:
  struct Column {
    std::string key;
    ColumnType type;
  };

  void write_value(ColumnKind kind, std::string_view value) {
    // NaN and Infinity are no numbers in JSON.
    const bool is_number = kind == ColumnKind::number && !value.ends_with('N') && !value.ends_with('y');
    if (is_number || kind == ColumnKind::json) {
      text += value;
    } else if (kind == ColumnKind::boolean) {
      text += value == "t" ? "true" : "false";
    } else if (kind == ColumnKind::time_with_zone || kind == ColumnKind::time_without_zone) {
      write_time(value, kind == ColumnKind::time_with_zone);
    } else {
      write_string(value);
    }
  }

  // From 2030-01-31 12:00:00+09 to 2030-01-31T12:00:00+09:00.
  void write_time(std::string_view value, bool has_zone) {
    constexpr size_t kDateSize = sizeof "2030-01-31" - 1;
    constexpr size_t kHoursOnly = sizeof "+09" - 1;
    std::string time(value);
    if (time.size() > kDateSize && time[4] == '-' && time[kDateSize] == ' ') {
      time[kDateSize] = 'T';
      if (has_zone && time.find_last_of("+-") == time.size() - kHoursOnly) time += ":00";
    }
    write_string(time);
  }

  void write_array(ColumnKind kind, std::string_view value) {
    using Token = ArrayText::Token;
    ArrayText array(value);
    for (Token last = Token::open, token; (token = array.next()) != Token::end; last = token) {
      if (last != Token::open && token != Token::close) text += ',';
      if (token == Token::element) {
        write_value(kind, array.element());
      } else {
        text += token == Token::null ? "null" : token == Token::open ? "[" : "]";
      }
    }
  }

  void write_string(std::string_view value) {
    std::array<char, 1024> buffer;
    serializer_.reset(boost::json::string_view(value));
    while (!serializer_.done()) text += serializer_.read(buffer.data(), buffer.size());
  }

  const PGresult* result_;
  std::vector<Column> columns_;
  boost::json::serializer serializer_;
};

}  // namespace

JsonText Row::json() const {
  RowWriter writer(result_.get());
  writer.write_row(static_cast<int>(index_));
  return {std::move(writer.text)};
}

JsonText Result::json() const {
  RowWriter writer(result_.get());
  writer.text = "[";
  for (int row = 0; row < PQntuples(result_.get()); ++row) {
    if (row > 0) writer.text += ',';
    writer.write_row(row);
  }
  writer.text += ']';
  return {std::move(writer.text)};
}

void Row::parse(size_t column, std::string_view text, boost::json::value& value) const {
  boost::system::error_code error;
  value = detail::parse_json(text, kMostNesting, error);
  if (error) fail(column, "is not JSON");
}

std::string Parameter::serialized(const boost::json::value& json) { return boost::json::serialize(json); }

}  // namespace eleventh
