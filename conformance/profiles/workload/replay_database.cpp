// The actions of `pool`.

#include <fmt/format.h>

#include <algorithm>

#include "conformance/profiles/workload/replay.h"
#include "conformance/profiles/workload/statements.h"

namespace eleventh::conformance::workload {
namespace {

using Fate = Writes::Fate;

bool always_fails(std::string_view kind) {
  return kind == "fail" || kind == "abort" || kind == "disconnect" || kind == "botch";
}
bool leaves_state(std::string_view kind) {
  return kind == "setting" || kind == "advisory" || kind == "temporary" || kind == "botch";
}

std::string_view kind_of(std::string_view name) { return name.substr(0, name.find_first_of("0123456789")); }

void suspect(Blame& blame, std::string_view rule) {
  if (!std::ranges::contains(blame.suspects, rule)) blame.suspects.push_back(rule);
}

}  // namespace

std::optional<Replay::Allowed> Replay::perform_database_action(const Call& call) {
  const auto name = text_at(call.action, "do");
  if (name == "sql") return statement(call);
  if (name == "transaction") return transaction(call);
  if (name == "cursor") return cursor(call);
  if (name == "leak_transaction" || name == "leak_cursor") return leak(call);
  return std::nullopt;
}

Replay::Allowed Replay::wait_for_connection(const Call& call) {
  const auto& strand = call.strand;
  const bool gives_up = settings_.waiters_give_up && stimuli_.departed && !used_database_ &&
                        !strand.is_task && strand.stage < Stage::kError && state_.send == nullptr &&
                        !state_.stream;
  if (gives_up && call.fact == Fact::kUnknown)
    return unfinished({{"POOL-10"}}, "gives up its place, as its client has left");
  const bool timed = settings_.acquire_timeout > Duration::zero();
  auto allowed = wait_for_slot(call, Resource::kPool, settings_.acquire_timeout,
                               {{"POOL-8"}, timed ? "POOL-6" : "POOL-4", "refused"});
  // Without a current context, a framework may have no pool to offer.
  const bool may_lack_context = strand.is_task || strand.stage == Stage::kClose;
  return call.fact == Fact::kThrew && may_lack_context ? Allowed{Allowed::kEither} : allowed;
}

// For an action inside a transaction that has shown no result.
Replay::Allowed Replay::on_own_connection(const Call& call, const Blame& blame) {
  if (call.fact != Fact::kThrew) return unfinished(blame, "goes on with the connection that it has");
  const bool excused = is_shaken();
  transaction_->shaken = true;
  return {excused ? Allowed::kEither : Allowed::kReturn, blame};
}

bool Replay::is_shaken() const {
  const auto& open = *transaction_;
  return open.shaken || open.failed || open.doomed ||
         stimuli_.killed.contains(state_.holds[open.hold].backend);
}

Replay::Allowed Replay::statement(const Call& call) {
  const auto name = text_at(call.action, "name");
  const auto kind = kind_of(name);
  const auto* value = find("value", name);
  if (kind == "disconnect" || kind == "begin" || kind == "abort") state_.met.insert("POOL-8");
  if (value == nullptr && call.fact == Fact::kThrew && kind == "write") ++state_.unknown_rows;
  if (value != nullptr && Reply(*value).found_state && !left_state_)
    accuse({{"POOL-9"}}, fmt::format("{} finds what another request has left on its connection", name));
  left_state_ = left_state_ || leaves_state(kind);
  auto allowed = transaction_ && !call.strand.is_task ? statement_in_transaction(call, kind, value)
                                                      : plain_statement(call, kind, value);
  if (value != nullptr) {
    call.strand.now = {value->index, value->earliest};
    if (always_fails(kind)) accuse({{"TX-2", "POOL-8"}}, fmt::format("the failure of {} is swallowed", name));
  }
  used_database_ = used_database_ || allowed.kind != Allowed::kUnfinished;
  return allowed;
}

Replay::Allowed Replay::plain_statement(const Call& call, std::string_view kind, const Event* value) {
  if (value == nullptr) {
    // A pool may refuse a statement that would leave something behind.
    const bool may_throw = always_fails(kind) || leaves_state(kind) || kind == "begin" || kind == "poison";
    if (call.fact != Fact::kThrew || !may_throw) return wait_for_connection(call);
    state_.met.insert("POOL-2");
    return {Allowed::kEither};
  }
  state_.met.insert("POOL-2");
  const Reply reply(*value);
  if (!reply.backend.empty())
    state_.borrows.push_back({call.strand.now.position, value->index, reply.backend});
  if (kind == "write")
    state_.writes.push_back(
        {reply.transaction, {reply.row}, Fate::kCommitted, {{"POOL-8", "POOL-2", "TX-1"}}});
  if (kind == "poison") accuse({{"POOL-8", "TX-1"}}, "a statement that cannot be committed succeeds");
  return {Allowed::kReturn, {{"POOL-2"}}};
}

Replay::Allowed Replay::statement_in_transaction(const Call& call, std::string_view kind,
                                                 const Event* value) {
  auto& open = *transaction_;
  auto& writes = state_.writes[open.writes];
  auto& hold = state_.holds[open.hold];
  const Blame blame{state_.met.contains("TX-3") ? RuleIds{"TX-3", "POOL-8", "POOL-3"}
                                                : RuleIds{"POOL-8", "POOL-3"}};
  // A pool may take the slot of a dead connection back at once.
  if (kind == "disconnect") hold.to = std::min(hold.to, call.strand.now.position);
  if (value == nullptr && call.fact == Fact::kThrew && (always_fails(kind) || leaves_state(kind))) {
    // One that leaves state may have been refused, and so never have reached the database.
    open.failed = open.failed || !leaves_state(kind);
    open.shaken = true;
    open.unsettled = open.unsettled || leaves_state(kind);
    suspect(writes.blame, kind == "disconnect" ? "POOL-8" : "TX-2");
    return {Allowed::kEither};
  }
  if (value == nullptr) return on_own_connection(call, blame);
  const Reply reply(*value);
  note_backend(call, hold, *value);
  open.poisoned = open.poisoned || kind == "poison";
  if (kind == "write") {
    if (!writes.rows.empty() && reply.transaction != writes.transaction)
      accuse({{"TX-3", "POOL-3", "TX-1", "POOL-8"}, {}, "split"},
             value->name + " runs outside its transaction");
    writes.transaction = reply.transaction;
    writes.rows.push_back(reply.row);
  }
  return {Allowed::kReturn, blame};
}

void Replay::note_backend(const Call& call, Hold& hold, const Event& value) {
  const auto backend = Reply(value).backend;
  if (backend.empty()) return;
  if (!hold.backend.empty() && hold.backend != backend)
    accuse({{"TX-3", "POOL-3"}, {}, "split"}, value.name + " uses another connection than its transaction");
  hold.backend = backend;
  if (const auto killed = stimuli_.killed.find(backend); killed != stimuli_.killed.end()) {
    hold.to = std::min(hold.to, killed->second.position);
    state_.met.insert("POOL-8");
  }
  // After a departure the slot may be taken back at any time, but it was not before this statement.
  if (stimuli_.departed && hold.to != kNever) hold.to = std::max(hold.to, call.strand.now.position);
}

void Replay::begin(Position from) {
  used_database_ = true;
  transaction_ = {state_.holds.size(), state_.writes.size()};
  state_.holds.push_back({Resource::kPool, from, stimuli_.departed ? stimuli_.departed->position : kNever});
  state_.writes.emplace_back();
}

Replay::Allowed Replay::transaction(const Call& call) {
  const bool nested = transaction_.has_value();
  const auto* enter = inner_event(call, "enter");
  if (nested) {
    state_.met.insert("TX-3");
    suspect(state_.writes[transaction_->writes].blame, "TX-3");
  }
  if (enter == nullptr) return nested ? on_own_connection(call, {{"TX-3"}}) : wait_for_connection(call);
  if (!nested) begin(enter->index);
  auto inner = play_inner(call, {nested ? RuleIds{"TX-3"} : RuleIds{}, "TX-1"});
  if (inner.kind == Allowed::kUnfinished) return inner;
  const bool commits = inner.kind == Allowed::kReturn && flag_at(call.action, "commit");
  auto allowed = inner;
  if (inner.kind == Allowed::kReturn && is_shaken()) allowed.kind = Allowed::kEither;
  if (nested) {
    transaction_->doomed = transaction_->doomed || !commits;
    transaction_->shaken = transaction_->shaken || call.fact == Fact::kThrew;
    return allowed;
  }
  const auto ending = end_transaction(call, commits);
  return commits ? ending : allowed;
}

Replay::Allowed Replay::end_transaction(const Call& call, bool commit) {
  const bool shaken = is_shaken();
  const auto ended = *std::exchange(transaction_, std::nullopt);
  auto& hold = state_.holds[ended.hold];
  hold.to = std::min(hold.to, call.strand.now.position);
  hold.open = false;
  auto& writes = state_.writes[ended.writes];
  if (stimuli_.killed.contains(hold.backend)) suspect(writes.blame, "POOL-8");
  if (!commit || ended.failed || ended.doomed || ended.poisoned) {
    writes.fate = Fate::kRolledBack;
    // Open: the commit of a doomed transaction may return.
    if (ended.doomed) return {Allowed::kEither};
    return {Allowed::kThrow, ended.failed ? Blame{{"TX-2"}} : Blame{{"TX-1", "TX-2"}}};
  }
  writes.fate = call.fact == Fact::kReturned && !ended.unsettled ? Fate::kCommitted : Fate::kUnknown;
  return {shaken ? Allowed::kEither : Allowed::kReturn, writes.blame};
}

Replay::Allowed Replay::cursor(const Call& call) {
  const Blame blame{{"POOL-3"}};
  const auto* value = find("value", text_at(call.action, "name"));
  // Until its first row, it is a statement like any other.
  const auto kind = kind_of(text_at(call.action, "name"));
  if (value == nullptr && kind != "read") return statement(call);
  if (value == nullptr) return transaction_ ? on_own_connection(call, blame) : wait_for_connection(call);
  left_state_ = left_state_ || leaves_state(kind);
  used_database_ = true;
  state_.met.insert("POOL-3");
  const auto* leave = inner_event(call, "leave");
  if (!transaction_) {
    const auto to = std::min(leave != nullptr ? leave->index : kNever,
                             stimuli_.departed ? stimuli_.departed->position : kNever);
    state_.holds.push_back({Resource::kPool, value->index, to, leave == nullptr});
  }
  // A cursor may give its slot back with its last row, which for the other kinds is the first.
  if (!transaction_ && kind != "read") state_.holds.back().to = value->index - 1;
  auto& hold = transaction_ ? state_.holds[transaction_->hold] : state_.holds.back();
  note_backend(call, hold, *value);
  const bool killed = stimuli_.killed.contains(hold.backend);
  auto allowed = play_inner(call, blame);
  if (allowed.kind == Allowed::kReturn && (killed || (transaction_ && is_shaken())))
    allowed.kind = Allowed::kEither;
  // Whether an exception that leaves a cursor dooms the transaction around it is not laid down.
  if (transaction_ && (allowed.kind == Allowed::kThrow || call.fact == Fact::kThrew))
    transaction_->shaken = transaction_->unsettled = true;
  return allowed;
}

// It is the only action of its step, whose end shows that it has its slot.
Replay::Allowed Replay::leak(const Call& call) {
  if (call.fact != Fact::kReturned)
    return transaction_ ? on_own_connection(call, {{"TX-3", "POOL-7"}}) : wait_for_connection(call);
  if (!transaction_) begin(call.leave->index);
  state_.met.insert("POOL-7");
  suspect(state_.writes[transaction_->writes].blame, "POOL-7");
  return {Allowed::kReturn, {{"POOL-7"}}};
}

// What was leaked is held through the last hook, and returned by the end.
void Replay::close_context() {
  if (!transaction_ || !state_.met.contains("POOL-7")) return;
  auto& hold = state_.holds[transaction_->hold];
  const auto last_hook = std::find_if(state_.stages.rbegin(), state_.stages.rend(),
                                      [](const StageRun& run) { return run.stage != Stage::kClose; });
  if (last_hook->leave != nullptr) hold.to = std::min(hold.to, last_hook->leave->index);
  hold.open = !state_.ended;
  state_.writes[transaction_->writes].fate = Fate::kRolledBack;
}

}  // namespace eleventh::conformance::workload
