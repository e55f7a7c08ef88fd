// The profile `lazy`.

#include "reference/adapter/lazy.h"

#include "eleventh/threads/this_thread.h"

namespace eleventh::adapter {
namespace {

template <class T>
auto load_of(const std::string& batch, const Frame& frame) {
  return [batch, &trace = frame.script.trace(), request = frame.request](const std::vector<int>& keys) {
    trace.record(request, "load", batch,
                 {{"keys", json::array(keys.begin(), keys.end())}, {"thread", this_thread::id()}});
    std::map<int, T> found;
    for (const int key : keys) {
      const std::string text = batch + "-" + std::to_string(key);
      if constexpr (std::same_as<T, std::string>) {
        found[key] = text;
      } else {
        for (int copies = key % 3; copies > 0; --copies) found[key].push_back(text);
      }
    }
    return found;
  };
}

}  // namespace

void LazyValues::make(const json::object& action, const Frame& frame) {
  const std::string name = text_at(action, "name");
  const std::string batch = text_at(action, "batch");
  const int key = number_at(action, "key");
  if (action.at("list").as_bool()) {
    const auto loader =
        list_loaders_.try_emplace(batch, load_of<std::vector<std::string>>(batch, frame)).first;
    values_.insert_or_assign(name, AsyncList<std::string>(loader->second, key));
  } else {
    const auto loader = text_loaders_.try_emplace(batch, load_of<std::string>(batch, frame)).first;
    values_.insert_or_assign(name, AsyncData<std::string>(loader->second, key));
  }
}

std::string LazyValues::read(const json::value& name) {
  if (const auto* text = std::get_if<AsyncData<std::string>>(&at(name))) return text->get();
  std::string joined;
  for (const std::string& element : std::get<AsyncList<std::string>>(at(name)))
    joined.append(joined.empty() ? "" : ",").append(element);
  return joined;
}

void add_lazy(Dialect& dialect) {
  dialect.profiles.emplace_back("lazy");
  auto& actions = dialect.actions;
  actions["lazy"] = [](const json::object& action, const Frame& frame) {
    frame.script.part<LazyValues>().make(action, frame);
    frame.report(action, nullptr);
  };
  actions["read_lazy"] = [](const json::object& action, const Frame& frame) {
    frame.report(action, json::string(frame.script.part<LazyValues>().read(action.at("of"))));
  };
  actions["write_lazy"] = [](const json::object& action, const Frame& frame) {
    std::visit([](auto& value) { value->push_back({}); },
               frame.script.part<LazyValues>().at(action.at("of")));
    frame.report(action, nullptr);
  };
  actions["prefetch"] = [](const json::object& action, const Frame& frame) {
    Prefetch prefetch;
    for (const json::value& name : action.at("of").as_array())
      std::visit([&](const auto& value) { prefetch.add(value); }, frame.script.part<LazyValues>().at(name));
    prefetch.run();
    frame.report(action, nullptr);
  };
}

}  // namespace eleventh::adapter
