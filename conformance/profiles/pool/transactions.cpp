// One request runs several transactions. A transaction is {"commit": BOOL, "throws": BOOL, "body":
// [OP...]}, and an op is "insert", "fail" (a statement whose failure is caught) or a transaction. With
// "then_plain", a plain insert follows an outermost one.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/shared/pool_fixture.h"

namespace eleventh::conformance::pool {
namespace {

json::object generate_transaction(int depth) {
  json::array body;
  for (int left = draw::between(depth == 0 ? 1 : 0, 3); left > 0; --left) {
    if (depth < 4 && draw::percent(depth == 0 ? 30 : 36)) {
      body.emplace_back(generate_transaction(depth + 1));
    } else {
      body.emplace_back(draw::percent(14) ? "fail" : "insert");
    }
  }
  return {{"commit", draw::percent(82)}, {"throws", draw::percent(8)}, {"body", body}};
}

Case generate() {
  Objects transactions;
  for (int left = draw::between(1, 3); left > 0; --left) {
    transactions.push_back(generate_transaction(0));
    transactions.back()["then_plain"] = draw::percent(40);
  }
  return {{"transactions", array_of(std::move(transactions))}};
}

// An outermost transaction's actions, and what the rules say must come of it.
struct Model {
  Model(const PoolFixture& its_fixture, const json::object& spec, int number)
      : fixture(its_fixture), id(fmt::format("t{}", number)), next_row(number * 1000) {
    program = compile(spec, id);
    asks_to_commit = flag_at(spec, "commit") && !flag_at(spec, "throws");
  }

  json::object compile(const json::object& spec, const std::string& name) {
    const auto caught = [&](json::object statement) {
      return around("try", step(fmt::format("{}.{}", id, ++steps), {std::move(statement)}));
    };
    Objects body;
    if (name == id || !list_at(spec, "body").empty())
      body.push_back(caught(sql(id, "SELECT pg_backend_pid()")));
    for (const auto& op : list_at(spec, "body")) {
      if (const auto* inner = op.if_object()) {
        nested = true;
        doomed = doomed || !flag_at(*inner, "commit") || flag_at(*inner, "throws");
        body.push_back(compile(*inner, fmt::format("{}.{}", id, ++steps)));
      } else if (op == "fail") {
        failed = true;
        body.push_back(caught(sql("none", "SELECT 1 / 0")));
      } else {
        body.push_back(caught(fixture.insert(rows.emplace_back(++next_row))));
      }
    }
    if (flag_at(spec, "throws")) {
      body.push_back(throw_error());
    }
    return around("try",
                  step(name, {transaction(step(name + "-body", std::move(body)), flag_at(spec, "commit"))}));
  }

  bool persists() const { return asks_to_commit && !failed && !doomed; }

  const PoolFixture& fixture;
  std::string id;
  int next_row;
  int steps = 0;
  json::object program;
  std::vector<int> rows;
  bool asks_to_commit = false;
  bool failed = false;
  bool nested = false;
  bool doomed = false;
};

void check_commit(const Deployment& deployment, Trial& trial, const Model& model, const Blame& blame) {
  const auto* first = deployment.find("r1", "value", model.id);
  for (const auto& event : deployment.events()) {
    if (event.kind == "value" && event.name == model.id && event.value != first->value) {
      trial.require(false, {{"TX-3", "POOL-3"}}, model.id + " stays on one connection", "it uses another");
    }
  }
  const auto* left = deployment.find("r1", "leave", model.id);
  Trial::assume(left != nullptr);
  if (model.persists()) {
    trial.require(!left->threw, blame, model.id + " commits", "it throws");
  } else if (model.asks_to_commit && model.failed && !model.doomed) {
    trial.require(left->threw, {{"TX-2"}}, model.id + "'s commit throws", "it returns as if all were well");
    trial.exercised("TX-2");
  }
}

void run(const Case& input, Trial& trial) {
  const PoolFixture fixture(trial);
  fixture.create_table();
  std::vector<Model> models;
  Objects actions;
  std::vector<int> rows;
  bool nested = false;
  bool failed = false;
  for (const auto& spec : list_at(input, "transactions")) {
    const auto& model = models.emplace_back(fixture, spec.as_object(), static_cast<int>(models.size()) + 1);
    actions.push_back(model.program);
    if (model.persists()) {
      rows.insert(rows.end(), model.rows.begin(), model.rows.end());
    }
    if (flag_at(spec.as_object(), "then_plain"))
      actions.push_back(fixture.insert(rows.emplace_back(model.next_row + 1)));
    nested = nested || model.nested;
    failed = failed || model.failed;
  }
  Blame blame{nested ? RuleIds{"TX-3"} : RuleIds{}, "TX-1"};
  if (failed) {
    blame.suspects.emplace_back("TX-2");
  }
  // Slots to spare, so that a nested transaction that takes another is seen and does not deadlock.
  Deployment deployment(trial, app_of({route("r1", std::move(actions))}, fixture.settings(10)));
  deployment.get("r1");
  Trial::assume(deployment.await("r1", "end") != nullptr);
  for (const auto& model : models) {
    check_commit(deployment, trial, model, blame);
  }
  const auto due = fmt::format("{}", fmt::join(rows, " "));
  const auto stored = fixture.rows();
  trial.require(stored == due, blame, "the table has [" + due + "]", "it has [" + stored + "]");
  trial.exercised("TX-1");
  if (nested) {
    trial.exercised("TX-3");
  }
}

}  // namespace

Properties transaction_properties() {
  return {{"transactions", {"TX-1", "TX-2", "TX-3"}, 120, generate, run}};
}

}  // namespace eleventh::conformance::pool
