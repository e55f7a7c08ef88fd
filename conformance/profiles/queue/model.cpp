// The stateful model of a queue in use. After each command, every message that has been committed has run,
// unless a process has all the workers of its type at gates; and no message has run that should not, or too
// often.
//
// A case is {"threads": [COUNT...], "retries": N, "crashes": BOOL, "commands": [COMMAND...]}, with a count
// for each type. A command is one of:
//   {"enqueue": COUNT, "type": NTH, "process": NTH}   with "waits" their handlers stop at a gate, with
//   "fails" they
//                                                     throw, and with "follow_up" they enqueue a message of
//                                                     that type
//       with "transaction" inside one, which has the flags "stays_open", "nested", "rolls_back" and "throws"
//   {"end": NTH_OPEN_TRANSACTION}
//   {"release": NTH_AT_A_GATE}
//   {"release_all": 1}
//   {"join": 1}                                       one more process starts
//   {"kill": NTH_THAT_JOINED}                         only with "crashes", which lets claims go stale

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "conformance/engine/commands.h"
#include "conformance/profiles/properties.h"
#include "conformance/profiles/queue/app.h"

namespace eleventh::conformance::queue {
namespace {

struct Message {
  enum class State : std::uint8_t { kUncommitted, kCommitted, kInDoubt };

  std::string id;
  std::string type;
  // The route that enqueues it, or the message whose handler does.
  std::string source;
  bool gated = false;
  bool fails = false;
  bool in_transaction = false;
  State state = State::kUncommitted;
};

struct OpenTransaction {
  std::string route;
  Node* node;
  bool commits;
};

class Model {
 public:
  Model(const Case& input, Trial& trial) : input_(input), trial_(trial), crashes_(flag_at(input, "crashes")) {
    for (const auto& count : list_at(input, "threads")) {
      types_.push_back(fmt::format("t{}", types_.size() + 1));
      app_.threads[types_.back()] = std::clamp(count.to_number<int>(), 1, 4);
    }
    app_.retries = std::clamp(number_at(input, "retries"), 0, 3);
    if (crashes_) app_.stale = at_least(trial, 300);
  }

  void run() {
    Trial::assume(!types_.empty());
    Objects commands;
    for (const auto& command : list_at(input_, "commands")) commands.push_back(command.as_object());
    const auto own = commands.size();
    // Everything comes back: in the end each type has all its workers, and no more.
    for (int type = 1; type <= std::ssize(types_); ++type)
      commands.push_back({{"enqueue", app_.threads[types_[type - 1]] + 1}, {"type", type}, {"waits", true}});
    for (std::size_t nth = 0; nth < commands.size(); ++nth) {
      if (commands[nth].contains("enqueue")) add_route(route_of(nth), commands[nth]);
    }
    cluster_.install(app_.build());
    for (std::size_t nth = 0; nth < commands.size(); ++nth) {
      if (nth == own) finish_all();
      play(commands[nth], route_of(nth));
      settle();
    }
    cluster_.watch(trial_.timing().quiet());
    finish_all();
    require_the_dead();
    trial_.exercised("MQ-1");
  }

 private:
  static std::string route_of(std::size_t command) { return fmt::format("r{}", command + 1); }

  json::object add_message(Message message, Objects actions) {
    if (message.gated) actions.push_back(wait_at(message.id));
    if (message.fails) actions.push_back(throw_error());
    const auto& added = messages_.emplace_back(std::move(message));
    return app_.add(added.type, added.id, std::move(actions));
  }

  void add_route(const std::string& id, const json::object& command) {
    const auto& type = nth_of(types_, command, "type");
    const bool fails = flag_at(command, "fails");
    const bool in_transaction = flag_at(command, "transaction");
    Objects actions;
    for (int nth = 1; nth <= count_at(command, "enqueue", 20); ++nth) {
      const auto message = fmt::format("{}-{}.{}", type, id, nth);
      Objects handler;
      if (command.contains("follow_up") && !fails) {
        const auto& next = nth_of(types_, command, "follow_up");
        handler.push_back(add_message({fmt::format("{}-after-{}", next, message), next, message}, {}));
      }
      actions.push_back(
          add_message({message, type, id, flag_at(command, "waits"), fails, in_transaction}, handler));
    }
    if (in_transaction) {
      if (flag_at(command, "nested")) actions = {pool::transaction(step("inner", actions), /*commit=*/true)};
      actions.push_back(wait_at("open"));
      if (flag_at(command, "throws")) actions.push_back(throw_error());
      actions = {pool::transaction(step("outer", actions), !flag_at(command, "rolls_back"))};
    }
    app_.routes.push_back(route(id, std::move(actions)));
  }

  void play(const json::object& command, const std::string& route) {
    std::vector<Message*> at_gates;
    for (auto& message : messages_) {
      if (is_at_gate(message)) at_gates.push_back(&message);
    }
    const auto& nodes = cluster_.awake();
    if (command.contains("enqueue")) {
      enqueue(command, route, *nth_of(nodes, command, "process"));
    } else if (command.contains("end") && !open_.empty()) {
      end(nth_of(open_, command, "end"));
    } else if (command.contains("release") && !at_gates.empty()) {
      release(*nth_of(at_gates, command, "release"));
    } else if (command.contains("release_all")) {
      for (auto* message : at_gates) release(*message);
    } else if (command.contains("join") && nodes.size() < Cluster::kMostProcesses) {
      trial_.note("a process joins");
      auto& node = cluster_.launch(app_.build());
      for (const auto& gate : released_) node.open("", gate);
      joined_ = true;
    } else if (command.contains("kill") && crashes_ && nodes.size() > 1) {
      const std::vector joined(nodes.begin() + 1, nodes.end());
      kill(*nth_of(joined, command, "kill"));
    }
  }

  void enqueue(const json::object& command, const std::string& route, Node& node) {
    trial_.note(fmt::format("{} enqueues {}", route, count_at(command, "enqueue", 20)));
    node.get(route);
    if (!flag_at(command, "transaction")) return commit(route, node);
    Trial::assume(node.await(route, "waiting") != nullptr);
    open_.push_back({route, &node, !flag_at(command, "rolls_back") && !flag_at(command, "throws")});
    if (!flag_at(command, "stays_open")) end(open_.back());
  }

  void end(OpenTransaction transaction) {
    std::erase_if(open_, [&](const auto& each) { return each.route == transaction.route; });
    trial_.note(transaction.route + (transaction.commits ? " commits" : " rolls back"));
    transaction.node->open(transaction.route, "open");
    if (transaction.commits) return commit(transaction.route, *transaction.node);
    Trial::assume(transaction.node->await(transaction.route, "end") != nullptr);
  }

  void commit(const std::string& route, Node& node) {
    const auto* left = node.await(route, "leave", route);
    Trial::assume(left != nullptr && !left->threw);
    set_state(route, Message::State::kCommitted);
  }

  void set_state(const std::string& source, Message::State state) {
    for (auto& message : messages_) {
      if (message.source == source) message.state = std::max(message.state, state);
    }
  }

  void release(Message& message) {
    trial_.note(message.id + " passes its gate");
    message.gated = false;
    released_.push_back(message.id);
    for (auto* node : cluster_.awake()) node->open("", message.id);
  }

  void kill(Node& node) {
    trial_.note("a process is killed");
    // It may have done more than the suite has read.
    for (auto& message : messages_) {
      if (message.state != Message::State::kUncommitted && !message.gated)
        message.state = Message::State::kInDoubt;
      if (message.state != Message::State::kUncommitted) set_state(message.id, Message::State::kInDoubt);
    }
    std::erase_if(open_, [&](const auto& each) { return each.node == &node; });
    cluster_.kill(node);
    killed_ = true;
  }

  void finish_all() {
    while (!open_.empty()) end(open_.front());
    for (auto& message : messages_) {
      if (message.gated && message.state != Message::State::kUncommitted) release(message);
    }
    settle();
  }

  int attempts(const Message& message) const { return message.fails ? app_.retries + 1 : 1; }

  int count(std::string_view kind, const Message& message) const { return cluster_.count(kind, message.id); }

  static bool stands_in(const Node& node, const Message& message) {
    return message.gated && node.count("waiting", message.id) > 0;
  }

  bool is_at_gate(const Message& message) const {
    return std::ranges::any_of(cluster_.awake(), [&](const Node* node) { return stands_in(*node, message); });
  }

  // Open: a process may claim messages ahead of its workers, so one that is full may keep them from the
  // others.
  bool has_full_process(const std::string& type) const {
    return std::ranges::any_of(cluster_.awake(), [&](const Node* node) {
      int blocked = 0;
      for (const auto& message : messages_)
        blocked += message.type == type && message.gated ? node->count("waiting", message.id) : 0;
      return blocked >= app_.threads.at(type);
    });
  }

  // Where claims go stale, lost ones count as attempts, so any message may be among the dead.
  const Message* overdue() {
    for (const auto& type : types_) {
      std::vector<const Message*> late;
      for (const auto& message : messages_) {
        if (message.type == type && message.state == Message::State::kCommitted && !is_at_gate(message) &&
            count("leave", message) < (crashes_ ? 1 : attempts(message)))
          late.push_back(&message);
      }
      if (!late.empty() && !has_full_process(type) && (!crashes_ || std::ssize(late) > dead(type)))
        return late.front();
    }
    return nullptr;
  }

  int dead(const std::string& type) { return std::stoi(cluster_.awake().front()->ask("dead-" + type)); }

  void settle() {
    const Message* late = nullptr;
    cluster_.await(
        [&] {
          for (const auto& message : messages_) {
            if (count("leave", message) > 0) set_state(message.id, Message::State::kCommitted);
          }
          require_no_excess();
          return (late = overdue()) == nullptr;
        },
        crashes_ ? app_.stale * 2 : Duration::zero());
    if (late == nullptr) return;
    Blame blame{{}, "MQ-1", kUndelivered};
    if (killed_) blame.suspects.emplace_back("MQ-3");
    if (std::ranges::any_of(messages_,
                            [&](const auto& each) { return each.fails && count("leave", each) > 0; }))
      blame.suspects.emplace_back("MQ-4");
    if (late->in_transaction) blame.suspects.emplace_back("MQ-2");
    trial_.require(false, blame, late->id + " runs, as a worker is free", "it does not");
  }

  void require_no_excess() {
    for (const auto& [type, threads] : app_.threads) {
      for (const auto* node : cluster_.awake()) {
        if (const int peak = node->peak(type + "-"); peak > threads)
          trial_.require(false, {{"MQ-1"}}, fmt::format("{}: never over {}", type, threads),
                         fmt::format("{} run at once", peak));
      }
    }
    for (const auto& message : messages_) {
      const int runs = count("enter", message);
      if (runs > 0 && message.in_transaction && message.state == Message::State::kUncommitted)
        trial_.require(false, {{"MQ-2"}}, message.id + " does not run without its commit", "it does");
      // Open: a job that outlasts `stale_ms` may lose its claim.
      if (runs > attempts(message) && !crashes_) {
        const Blame blame =
            message.fails ? Blame{joined_ ? RuleIds{"MQ-3"} : RuleIds{}, "MQ-4"} : Blame{{"MQ-3"}};
        trial_.require(false, blame, fmt::format("{} has {} attempts", message.id, attempts(message)),
                       fmt::format("it has {}", runs));
      }
    }
  }

  void require_the_dead() {
    if (crashes_) return;
    for (const auto& type : types_) {
      const auto due = std::ranges::count_if(messages_, [&](const Message& message) {
        return message.type == type && message.fails && message.state == Message::State::kCommitted;
      });
      int found = 0;
      const bool kept = cluster_.await([&] { return (found = dead(type)) == due; });
      require_no_excess();
      trial_.require(kept, {{"MQ-4"}}, fmt::format("{} of {} are dead", due, type),
                     fmt::format("{} are", found));
    }
  }

  const Case& input_;
  Trial& trial_;
  const bool crashes_;
  Cluster cluster_{trial_};
  QueueApp app_{cluster_};
  std::vector<std::string> types_;
  std::deque<Message> messages_;
  std::vector<OpenTransaction> open_;
  std::vector<std::string> released_;
  bool joined_ = false;
  bool killed_ = false;
};

json::object draw_enqueue(const ModelState& state) {
  json::object command{{"enqueue", draw::percent(10) ? draw::between(5, 20) : draw::between(1, 4)},
                       {"type", draw::between(1, 3)},
                       {"process", draw::between(1, state.processes)}};
  for (const auto& [flag, chance] : {std::pair("waits", 55),
                                     {"fails", 30},
                                     {"transaction", 45},
                                     {"stays_open", 50},
                                     {"nested", 25},
                                     {"rolls_back", 25},
                                     {"throws", 15}}) {
    if (draw::percent(chance)) command[flag] = true;
  }
  if (draw::percent(20)) command["follow_up"] = draw::between(1, 3);
  return command;
}

CaseGenerator generator(bool several_processes) {
  const auto settings = [=] {
    json::array threads;
    for (int left = draw::between(1, 3); left > 0; --left) threads.emplace_back(draw::between(1, 3));
    const bool crashes = several_processes && draw::percent(50);
    return Case{{"threads", threads}, {"retries", crashes ? 3 : draw::between(0, 2)}, {"crashes", crashes}};
  };
  const auto count_messages = [](ModelState& state, const json::object& command) {
    state.present += number_at(command, "enqueue");
  };
  std::vector<CommandKind> kinds{
      {"enqueue", 8, always, draw_enqueue, count_messages},
      {"end", 3, someone_is_present, nth("end"), changes_nothing},
      {"release", 4, someone_is_present, nth("release"), changes_nothing},
      {"release_all", 1, someone_is_present, plain("release_all"), changes_nothing}};
  if (several_processes) std::ranges::copy(process_command_kinds(), std::back_inserter(kinds));
  constexpr int kMostCommands = 14;
  return generator_of({settings, "commands", kMostCommands, std::move(kinds)});
}

void run(const Case& input, Trial& trial) { Model(input, trial).run(); }

}  // namespace

Properties model_properties() {
  return {{"queue-workload", {"MQ-1", "MQ-2", "MQ-4"}, 16, generator(/*several_processes=*/false), run},
          launching({"queue-cluster", {"MQ-3"}, 8, generator(/*several_processes=*/true), run})};
}

}  // namespace eleventh::conformance::queue
