// A realistic request: nested hooks, a queue of executors, and JSON in and out.
#include <string>
#include <vector>

#include "bench/service/service.h"
#include "eleventh/http/json.h"

namespace eleventh::bench {
namespace {

namespace json = boost::json;

struct Item {
  std::string sku;
  int64_t quantity;
  int64_t cents;
};

struct Order {
  std::string customer;
  std::vector<Item> items;
  int64_t total = 0;
};

struct ReadOrder : Executor {
  void execute(Exchange& x) override {
    const json::value body = read_json(x);
    Order& order = x.set(Order{std::string(body.at("customer").as_string())});
    for (const json::value& item : body.at("items").as_array()) {
      order.items.push_back({std::string(item.at("sku").as_string()), item.at("quantity").as_int64(),
                             item.at("cents").as_int64()});
    }
  }
};

struct PriceOrder : Executor {
  void execute(Exchange& x) override {
    Order& order = *x.get<Order>();
    for (const Item& item : order.items) order.total += item.quantity * item.cents;
  }
};

struct SendReceipt : Executor {
  void execute(Exchange& x) override {
    const Order& order = *x.get<Order>();
    json::value body;
    json::object& receipt = body.emplace_object();
    receipt["id"] = x.request().variable("id");
    receipt["customer"] = order.customer;
    receipt["total"] = order.total;
    json::array& lines = receipt["lines"].emplace_array();
    for (const Item& item : order.items) {
      lines.emplace_back(json::object{{"sku", item.sku}, {"cents", item.quantity * item.cents}});
    }
    send_json(x, body);
  }
};

void require(bool condition, int status) {
  if (!condition) throw StatusError(status, "refused by a hook");
}

}  // namespace

void define_orders(App& app, size_t routes) {
  Block& api = app.block("/api").before([](Exchange& x) {
    x.response().header("X-Request-Id", x.request().header("X-Request-Id").value_or("none"));
  });
  Block& version = api.block("/v1").before([](Exchange& x) {
    require(x.request().header("Accept").value_or("").starts_with("application/"), 406);
  });
  Block& tenants = version.block("/tenants").before([](Exchange& x) {
    require(x.request().cookie("session").has_value(), 401);
  });
  Block& tenant = tenants.block("/{tenant}").before([](Exchange& x) {
    require(x.request().variable("tenant") == "acme", 403);
  });
  Block& shop =
      tenant.block("/shop").before([](Exchange& x) { x.response().header("Cache-Control", "no-store"); });
  for (size_t i = 0; i < routes; ++i) {
    shop.post("/orders" + std::to_string(i) + "/{id}")
        .then<ReadOrder>()
        .then<PriceOrder>()
        .then<SendReceipt>();
  }
}

}  // namespace eleventh::bench
