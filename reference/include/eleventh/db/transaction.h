// A transaction keeps its slot of the pool until it ends.
//
//   Transaction transaction = pool.begin();
//   pool.query("update stock set count = count - 1 where id = $1", id);  // Joins it.
//   transaction.commit();
#pragma once

#include <array>
#include <memory>

#include "eleventh/db/result.h"

namespace eleventh {
namespace detail {
class OpenTransaction;
}

// Belongs to the thread that began it. Leaving without commit() rolls back; so does the end of the context,
// or of the thread, if the object was kept beyond it. A nested one shares the outer one's slot and fate: its
// commit() sends nothing, and its rollback dooms the outer one.
class [[nodiscard]] Transaction {
 public:
  Transaction(Transaction&&) noexcept = default;
  Transaction& operator=(Transaction&&) = delete;
  ~Transaction() { rollback(); }

  // As Pool::query.
  template <class... Arguments>
  Result query(std::string_view sql, const Arguments&... arguments) {
    return query_with(sql, std::array<Parameter, sizeof...(Arguments)>{arguments...});
  }
  Result query_with(std::string_view sql, Parameters parameters);

  // These park, and are not cancellation points. commit() throws DatabaseError if the transaction was rolled
  // back instead, as it is after any failed statement, or CommitUnknown.
  void commit();
  void rollback() noexcept;

 private:
  friend class Pool;
  explicit Transaction(std::shared_ptr<detail::OpenTransaction> open);

  std::shared_ptr<detail::OpenTransaction> open_;
  size_t level_;
};

}  // namespace eleventh
