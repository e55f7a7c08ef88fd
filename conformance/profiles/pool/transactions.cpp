// One request runs several transactions. A transaction is {"commit": BOOL, "throws": BOOL, "body":
// [OP...]}, and an op is "insert", "fail" (a statement whose failure is caught) or a transaction.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "conformance/profiles/properties.h"
#include "conformance/profiles/shared/pool_site.h"

namespace eleventh::conformance::pool {
namespace {

json::object generate_transaction(Random& random, int depth) {
  json::array body;
  for (int left = random.between(1, 3); left > 0; --left) {
    if (depth < 2 && random.percent(25)) {
      body.emplace_back(generate_transaction(random, depth + 1));
    } else {
      body.emplace_back(random.percent(15) ? "fail" : "insert");
    }
  }
  return {{"commit", random.percent(75)}, {"throws", random.percent(12)}, {"body", body}};
}

Case generate(Random& random) {
  Objects transactions;
  for (int left = random.between(1, 3); left > 0; --left) {
    transactions.push_back(generate_transaction(random, 0));
  }
  return {{"transactions", array_of(std::move(transactions))}};
}

// An outermost transaction's actions, and what the rules say must come of it.
struct Model {
  Model(const Site& its_site, const json::object& spec, int number)
      : site(its_site), id(fmt::format("t{}", number)), next_row(number * 100) {
    program = compile(spec, id);
    asks_to_commit = flag_at(spec, "commit") && !flag_at(spec, "throws");
  }

  json::object compile(const json::object& spec, const std::string& name) {
    const auto caught = [&](json::object statement) {
      return around("try", step(fmt::format("{}.{}", id, ++steps), {std::move(statement)}));
    };
    Objects body{caught(sql(id, "SELECT pg_backend_pid()"))};
    for (const auto& op : list_at(spec, "body")) {
      if (const auto* inner = op.if_object()) {
        nested = true;
        doomed = doomed || !flag_at(*inner, "commit") || flag_at(*inner, "throws");
        body.push_back(compile(*inner, fmt::format("{}.{}", id, ++steps)));
      } else if (op == "fail") {
        failed = true;
        body.push_back(caught(sql("none", "SELECT 1 / 0")));
      } else {
        body.push_back(caught(site.insert(rows.emplace_back(++next_row))));
      }
    }
    if (flag_at(spec, "throws")) {
      body.push_back(throw_error());
    }
    return around("try",
                  step(name, {transaction(step(name + "-body", std::move(body)), flag_at(spec, "commit"))}));
  }

  bool persists() const { return asks_to_commit && !failed && !doomed; }

  const Site& site;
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

void check_commit(const Scene& scene, Trial& trial, const Model& model, const Blame& blame) {
  const auto* first = scene.find("r1", "value", model.id);
  for (const auto& event : scene.events()) {
    if (event.kind == "value" && event.name == model.id && event.value != first->value) {
      trial.require(false, {{"TX-3", "POOL-3"}}, model.id + " stays on one connection", "it uses another");
    }
  }
  const auto* left = scene.find("r1", "leave", model.id);
  Trial::assume(left != nullptr);
  if (model.persists()) {
    trial.require(!left->threw, blame, model.id + " commits", "it throws");
  } else if (model.asks_to_commit && model.failed && !model.doomed) {
    trial.require(left->threw, {{"TX-2"}}, model.id + "'s commit throws", "it returns as if all were well");
    trial.exercised("TX-2");
  }
}

void run(const Case& input, Trial& trial) {
  const Site site(trial);
  site.create_table();
  std::vector<Model> models;
  Objects actions;
  std::vector<int> rows;
  bool nested = false;
  bool failed = false;
  for (const auto& spec : list_at(input, "transactions")) {
    const auto& model = models.emplace_back(site, spec.as_object(), static_cast<int>(models.size()) + 1);
    actions.push_back(model.program);
    if (model.persists()) {
      rows.insert(rows.end(), model.rows.begin(), model.rows.end());
    }
    nested = nested || model.nested;
    failed = failed || model.failed;
  }
  Blame blame{nested ? RuleIds{"TX-3"} : RuleIds{}, "TX-1"};
  if (failed) {
    blame.suspects.emplace_back("TX-2");
  }
  // Slots to spare, so that a nested transaction that takes another is seen and does not deadlock.
  Scene scene(trial, app_of({route("r1", std::move(actions))}, site.settings(10)));
  scene.get("r1");
  Trial::assume(scene.await("r1", "end") != nullptr);
  for (const auto& model : models) {
    check_commit(scene, trial, model, blame);
  }
  const auto due = fmt::format("{}", fmt::join(rows, " "));
  const auto stored = site.rows();
  trial.require(stored == due, blame, "the table has [" + due + "]", "it has [" + stored + "]");
  trial.exercised("TX-1");
  if (nested) {
    trial.exercised("TX-3");
  }
}

}  // namespace

Properties transaction_properties() {
  return {{"transactions", {"TX-1", "TX-2", "TX-3"}, 50, generate, run}};
}

}  // namespace eleventh::conformance::pool
