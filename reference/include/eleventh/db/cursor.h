// Reads a large result row by row, in constant memory. It keeps its slot of the pool until it ends.
//
//   for (const Row& row : pool.cursor("select * from orders where year = $1", year)) write(row);
#pragma once

#include <iterator>
#include <memory>
#include <optional>
#include <string>

#include "eleventh/db/result.h"

namespace eleventh {
namespace detail {
class OpenTransaction;
}

// Belongs to the thread that opened it. Inside a transaction it shares that slot. Outside one it has its own,
// and other statements of the thread borrow a second.
class [[nodiscard]] Cursor {
 public:
  class Iterator {
   public:
    const Row& operator*() const { return *row_; }
    Iterator& operator++() {
      row_ = cursor_.next();
      return *this;
    }
    bool operator==(std::default_sentinel_t) const { return row_ == nullptr; }

   private:
    friend class Cursor;
    explicit Iterator(Cursor& cursor) : cursor_(cursor), row_(cursor.next()) {}
    Cursor& cursor_;
    const Row* row_;
  };

  Cursor(Cursor&&) noexcept = default;
  Cursor& operator=(Cursor&&) = delete;
  ~Cursor() { close(); }

  // Null after the last row; valid until the next call. May park; a cancellation point.
  const Row* next();
  // Ends it early. Parks; not a cancellation point.
  void close() noexcept;

  Iterator begin() { return Iterator(*this); }
  std::default_sentinel_t end() const { return {}; }

 private:
  friend class Pool;
  Cursor(std::shared_ptr<detail::OpenTransaction> transaction, bool owns_it, std::string_view sql,
         Parameters parameters);
  const Row* receive_row();
  const Row* fetch();

  std::shared_ptr<detail::OpenTransaction> transaction_;
  bool owns_transaction_;
  std::string name_;
  std::optional<Row> row_;
  size_t rows_fetched_ = 0;
  size_t batch_size_ = 32;
  bool last_batch_ = false;
  bool streams_ = false;
  bool first_row_waits_ = false;
};

}  // namespace eleventh
