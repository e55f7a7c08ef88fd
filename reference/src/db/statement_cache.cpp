#include "db/statement_cache.h"

#include <fmt/core.h>

#include <random>

#include "db/vetting.h"

namespace eleventh::detail {
namespace {

using namespace std::chrono_literals;

// Preparing costs as much as some tens of runs save, so it waits for a sign that more will come.
constexpr size_t kFewestRunsNeeded = 8;
constexpr size_t kMostRunsNeeded = 4096;
// A cache that does not last this long is not paying for itself, and waits for twice the runs.
constexpr Duration kWorthwhileLife = 1s;
constexpr size_t kLongestStatement = 16UL << 10;
constexpr size_t kKnownForEachPrepared = 4;

// Unique beyond the process, so that no proxy can confuse two statements.
std::string new_name() {
  static const uint64_t process = [] {
    std::random_device source;
    return std::uniform_int_distribution<uint64_t>()(source);
  }();
  static constinit std::atomic<uint64_t> count = 0;
  return fmt::format("eleventh_{:x}_{}", process, ++count);
}

Verdict prepare_unchecked(PgWire& wire, const std::string& sql, const ParameterTypes& parameters,
                          const std::string& name) {
  wire.send_prepare(name, sql, parameters);
  wire.sync();
  return wire.receive().ok() ? Verdict::cacheable : Verdict::failed;
}

}  // namespace

StatementCache::StatementCache(PgWire& wire, size_t capacity, Borrowers borrowers,
                               std::atomic<uint64_t>& schema_epoch)
    : wire_(wire),
      capacity_(capacity),
      borrowers_(borrowers),
      schema_epoch_(schema_epoch),
      epoch_(schema_epoch),
      runs_needed_(kFewestRunsNeeded) {}

CachedStatement* StatementCache::find(std::string_view sql, Parameters parameters) {
  const auto known = known_.find(sql);
  if (known == known_.end() || !have_types(parameters, known->second.parameters)) return nullptr;
  std::optional<CachedStatement>& prepared = known->second.prepared;
  return prepared ? &*prepared : nullptr;
}

void StatementCache::note_fresh_run(std::string_view sql, Parameters parameters) {
  if (capacity_ == 0 || sql.size() > kLongestStatement) return;
  auto known = known_.find(sql);
  if (known == known_.end()) {
    // Texts that are used once must not push out those that are prepared.
    if (known_.size() >= capacity_ * kKnownForEachPrepared)
      std::erase_if(known_, [](const auto& entry) { return !entry.second.prepared; });
    known = known_.emplace(sql, Known{.parameters = types_of(parameters)}).first;
  }
  if (++known->second.fresh_runs == runs_needed_) due_.emplace_back(sql);
}

void StatementCache::catch_up() {
  if (epoch_ != schema_epoch_.load(std::memory_order_relaxed)) start_over();
  while (!due_.empty()) {
    const std::string sql = std::move(due_.back());
    due_.pop_back();
    if (names_used_ >= capacity_) return start_over();
    if (const auto known = known_.find(sql); known != known_.end()) prepare(sql, known->second);
  }
}

void StatementCache::start_over() {
  epoch_ = schema_epoch_;
  const bool has_prepared = names_used_ > 0;
  forget_all();
  if (!has_prepared) return;
  wire_.send_script("deallocate all");
  wire_.receive().check();
}

void StatementCache::forget_all() {
  if (names_used_ > 0) {
    const Deadline now = Clock::now();
    const bool short_lived = now - std::exchange(started_over_at_, now) < kWorthwhileLife;
    runs_needed_ = short_lived ? std::min(2 * runs_needed_, kMostRunsNeeded) : kFewestRunsNeeded;
  }
  known_.clear();
  due_.clear();
  names_used_ = 0;
}

void StatementCache::prepare(const std::string& sql, Known& known) {
  CachedStatement statement{.name = new_name()};
  statement.guard = statement.name + "_guard";
  const Verdict verdict =
      trusts_statements() ? prepare_unchecked(wire_, sql, known.parameters, statement.name)
                          : vet_and_prepare(wire_, sql, known.parameters, statement.name, statement.guard);
  if (verdict != Verdict::not_cacheable) ++names_used_;
  if (verdict == Verdict::table_is_locked) known.fresh_runs = 0;
  if (verdict != Verdict::cacheable && verdict != Verdict::inert) return;
  statement.inert = verdict == Verdict::inert;
  known.prepared = std::move(statement);
}

}  // namespace eleventh::detail
