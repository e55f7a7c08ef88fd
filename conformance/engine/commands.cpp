#include "conformance/engine/commands.h"

#include <rapidcheck.h>
#include <rapidcheck/state.h>

#include <memory>
#include <variant>

namespace eleventh::conformance {
namespace {

// The subject is not rc::state's to drive, as a saved case has to run without it.
using Base = rc::state::Command<ModelState, std::monostate>;

struct Command final : Base {
  Command(const CommandKind& its_kind, json::object its_fields)
      : kind(its_kind), fields(std::move(its_fields)) {}

  void checkPreconditions(const ModelState& state) const override { RC_PRE(kind.allowed(state)); }
  void apply(ModelState& state) const override { kind.apply(state, fields); }

  const CommandKind& kind;
  const json::object fields;
};

rc::Gen<std::shared_ptr<const Base>> next_command(const StatefulModel& model, const ModelState& state) {
  std::vector<const CommandKind*> tickets;
  for (const auto& kind : model.kinds) {
    if (kind.allowed(state)) tickets.insert(tickets.end(), kind.weight, &kind);
  }
  return rc::gen::mapcat(rc::gen::noShrink(rc::gen::elementOf(tickets)), [state](const CommandKind* kind) {
    return rc::gen::noShrink(rc::gen::exec([=]() -> std::shared_ptr<const Base> {
      return std::make_shared<const Command>(*kind, kind->draw(state));
    }));
  });
}

rc::Gen<Case> with_commands(const std::shared_ptr<const StatefulModel>& model, const Case& settings) {
  const auto commands = rc::state::gen::commands(
      ModelState{std::make_shared<const Case>(settings), number_at(settings, "size")},
      [model](const ModelState& state) { return next_command(*model, state); });
  return rc::gen::map(rc::gen::resize(model->most_commands, commands),
                      [=](const rc::state::Commands<Base>& list) {
                        Case made = settings;
                        made.erase("swarm");
                        auto& array = made[model->key].emplace_array();
                        for (const auto& command : list)
                          array.push_back(static_cast<const Command&>(*command).fields);
                        return made;
                      });
}

}  // namespace

CaseGenerator generator_of(StatefulModel model) {
  const auto shared = std::make_shared<const StatefulModel>(std::move(model));
  return rc::gen::mapcat(rc::gen::noShrink(rc::gen::exec(shared->draw_settings)),
                         [shared](const Case& settings) { return with_commands(shared, settings); });
}

}  // namespace eleventh::conformance
