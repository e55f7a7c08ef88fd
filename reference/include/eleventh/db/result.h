// The rows of a statement. They hold no connection, and nothing here parks.
//
//   for (const Row& row : pool.query("select id, name from users")) {
//     auto [id, name] = row.as<int64_t, std::optional<std::string>>();
//   }
#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "eleventh/db/errors.h"
#include "eleventh/db/parameter.h"

struct pg_result;

namespace eleventh {

class Row {
 public:
  // T is a number, bool, char, std::string, std::string_view (valid while this row is), Bytes, Uuid,
  // Timestamp, Date, JsonText or boost::json::value; a vector, for an array of one dimension; or an optional.
  // A time without a zone counts as UTC. Throws DatabaseError if there is no such column or its value, NULL
  // included, does not fit T.
  template <class T>
  T get(size_t column) const {
    return convert<T>(column, field(column));
  }
  template <class T>
  T get(std::string_view name) const {
    return get<T>(column_named(name));
  }
  // The first columns, in order.
  template <class... Ts>
  std::tuple<Ts...> as() const {
    return [this]<size_t... kColumns>(std::index_sequence<kColumns...>) {
      return std::tuple<Ts...>{this->get<Ts>(kColumns)...};
    }(std::index_sequence_for<Ts...>{});
  }

  size_t size() const;
  // An object with a member for each column, as PostgreSQL's to_json() gives it. A record, or a value of a
  // type that is not built in, is a string.
  JsonText json() const;

 private:
  friend class Result;
  friend class Cursor;
  Row(std::shared_ptr<pg_result> result, size_t index) : result_(std::move(result)), index_(index) {}

  template <class T>
  T convert(size_t column, std::optional<std::string_view> text) const {
    if constexpr (detail::kIsOptional<T>) {
      return text ? T(convert<typename T::value_type>(column, text)) : T();
    } else {
      if (!text) fail(column, "is NULL; read it as a std::optional");
      return from_text<T>(column, *text);
    }
  }

  template <class T>
  T from_text(size_t column, std::string_view text) const {
    if constexpr (std::same_as<T, bool>) {
      if (text != "t" && text != "f") fail(column, "is not a boolean");
      return text == "t";
    } else if constexpr (std::same_as<T, char>) {
      if (text.size() != 1) fail(column, "is not one byte of text");
      return text.front();
    } else if constexpr (std::is_arithmetic_v<T>) {
      T value{};
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (error != std::errc() || end != text.data() + text.size())
        fail(column, "does not fit the number type asked for");
      return value;
    } else if constexpr (detail::kIsVector<T>) {
      using Element = typename T::value_type;
      static_assert(
          !std::same_as<Element, std::string_view> && !std::same_as<Element, std::optional<std::string_view>>,
          "an array's elements are not kept; use std::string");
      T values;
      for (const std::optional<std::string>& element : elements(column, text))
        values.push_back(convert<Element>(column, element));
      return values;
    } else if constexpr (requires(T& value) { this->parse(column, text, value); }) {
      T value{};
      parse(column, text, value);
      return value;
    } else {
      return T(text);
    }
  }

  void parse(size_t column, std::string_view text, Bytes& value) const;
  void parse(size_t column, std::string_view text, Uuid& value) const;
  void parse(size_t column, std::string_view text, Timestamp& value) const;
  void parse(size_t column, std::string_view text, Date& value) const;
  void parse(size_t column, std::string_view text, JsonText& value) const;
  void parse(size_t column, std::string_view text, boost::json::value& value) const;
  std::vector<std::optional<std::string>> elements(size_t column, std::string_view text) const;
  std::optional<std::string_view> field(size_t column) const;
  size_t column_named(std::string_view name) const;
  [[noreturn]] void fail(size_t column, const char* problem) const;

  std::shared_ptr<pg_result> result_;
  size_t index_;
};

class Result {
 public:
  class Iterator {
   public:
    const Row& operator*() const { return row_; }
    Iterator& operator++() {
      ++row_.index_;
      return *this;
    }
    bool operator==(const Iterator& other) const { return row_.index_ == other.row_.index_; }

   private:
    friend class Result;
    explicit Iterator(Row row) : row_(std::move(row)) {}
    Row row_;
  };

  // Takes it over.
  explicit Result(pg_result* result);

  size_t size() const;
  bool empty() const { return size() == 0; }
  // The rows that an insert, update or delete changed.
  size_t affected() const;

  Iterator begin() const { return Iterator({result_, 0}); }
  Iterator end() const { return Iterator({nullptr, size()}); }
  std::optional<Row> first() const { return empty() ? std::nullopt : std::optional(Row(result_, 0)); }
  // Throws DatabaseError unless there is exactly one row.
  Row one() const;
  // An array of the rows, each as Row::json().
  JsonText json() const;

  pg_result* native_handle() const { return result_.get(); }

 private:
  std::shared_ptr<pg_result> result_;
};

}  // namespace eleventh
