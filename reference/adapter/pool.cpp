// The profile `pool`.

#include "reference/adapter/pool.h"

namespace eleventh::adapter {
namespace {

PoolOptions options_of(const json::object& settings) {
  return {.url = text_at(settings, "url"),
          .size = static_cast<size_t>(number_at(settings, "size")),
          .acquire_timeout = milliseconds_at(settings, "acquire_timeout_ms"),
          .application_name = text_at(settings, "application_name")};
}

struct Database {
  explicit Database(Script& script) : pool(options_of(script.spec().at("pool").as_object())) {}

  Pool pool;
  // What the app keeps past the end of its requests, so that only the context's closing can end it.
  Mutex mutex;
  std::vector<std::shared_ptr<void>> leaked;
};

template <class T>
T& leak(const Frame& frame, T resource) {
  auto& database = frame.script.part<Database>();
  const auto kept = std::make_shared<T>(std::move(resource));
  const std::lock_guard lock(database.mutex);
  database.leaked.push_back(kept);
  return *kept;
}

json::value first_column(const Row* row) {
  return row != nullptr ? json::value(row->get<std::string_view>(0)) : json::value();
}

}  // namespace

Pool& pool_of(Script& script) { return script.part<Database>().pool; }

void add_pool(Dialect& dialect) {
  dialect.profiles.emplace_back("pool");
  dialect.setups.emplace_back([](Script& script, json::object&) {
    if (script.spec().contains("pool")) pool_of(script);
  });
  auto& actions = dialect.actions;
  actions["sql"] = [](const json::object& action, const Frame& frame) {
    const std::optional<Row> row = pool_of(frame.script).query(text_at(action, "text")).first();
    frame.report(action, first_column(row ? &*row : nullptr));
  };
  actions["transaction"] = [](const json::object& action, const Frame& frame) {
    Transaction transaction = pool_of(frame.script).begin();
    frame.run_inner(action);
    if (action.at("commit").as_bool()) transaction.commit();
  };
  actions["cursor"] = [](const json::object& action, const Frame& frame) {
    Cursor cursor = pool_of(frame.script).cursor(text_at(action, "text"));
    frame.report(action, first_column(cursor.next()));
    frame.run_inner(action);
  };
  actions["leak_transaction"] = [](const json::object&, const Frame& frame) {
    leak(frame, pool_of(frame.script).begin());
  };
  actions["leak_cursor"] = [](const json::object& action, const Frame& frame) {
    leak(frame, pool_of(frame.script).cursor(text_at(action, "text"))).next();
  };
}

}  // namespace eleventh::adapter
