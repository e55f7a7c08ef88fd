// Forms, queries and JSON: a fault in them is a 400 that names it.

#include "eleventh/http/json.h"
#include "eleventh/http/upload.h"
#include "reference/tests/http/in_process.h"

namespace eleventh {
namespace {

using Input = InProcess;

TEST_F(Input, AFormsFieldsAreTypedAndNamed) {
  app_.before([](Exchange& x) { x.response().header("Content-Type", "text/html"); });
  app_.post("/", [](Exchange& x) {
    const Fields form = read_form(x);
    std::string text = form.get<std::string>("title");
    for (const int id : form.get<std::vector<int>>("id")) text += " " + std::to_string(id);
    if (const auto due = form.get<std::optional<Date>>("due")) text += " " + to_string(*due);
    if (form.get<std::optional<bool>>("urgent").value_or(false)) text += "!";
    x.send(text);
  });
  const auto post = [&](const std::vector<std::pair<std::string, std::string>>& fields) {
    return shown(client().post_form("/", fields));
  };
  EXPECT_EQ(post({{"title", "a+b &ü"}, {"id", "1"}, {"id", "2"}, {"due", ""}, {"urgent", "on"}}),
            "200 a+b &ü 1 2!");
  EXPECT_EQ(post({{"title", ""}, {"due", "2028-02-29"}}), "200  2028-02-29");
  EXPECT_EQ(post({}), "400 'title' is missing\n");
  EXPECT_EQ(post({{"title", "\xff"}}), "400 'title' is not UTF-8\n");
  EXPECT_EQ(post({{"title", "t"}, {"id", "99999999999"}}), "400 'id' is not a number in range\n");
  EXPECT_THAT(post({{"title", "t"}, {"due", "2027-02-29"}}), HasSubstr("400 'due' is not a date"));
  EXPECT_EQ(post({Fields::kMost + 1, {"id", "1"}}), "400 there are more than 1000 fields\n");
  const ClientResponse json = client().post_json("/", "{}");
  EXPECT_EQ(json.status, 415);
  EXPECT_EQ(json.header("Content-Type"), "text/plain; charset=utf-8");
}

TEST_F(Input, SoAreTheQueryAndThePath) {
  app_.get("/{id}", [](Exchange& x) {
    const Uuid id = x.request().variable<Uuid>("id");
    x.send(to_string(id) + " " + to_string(x.request().query_fields().get<Timestamp>("since")));
  });
  const std::string id = to_string(Uuid::random());
  EXPECT_EQ(client().get("/" + id + "?since=2030-01-31T12:00:00.25%2B09:00").body,
            id + " 2030-01-31T03:00:00.25Z");
  EXPECT_EQ(shown(client().get("/7")), "400 'id' is not a UUID\n");
  EXPECT_EQ(shown(client().get("/" + id)), "400 'since' is missing\n");
  const std::string since = "/" + id + "?since=";
  for (const char* ambiguous :
       {"2030-01-31T12:00:00", "2030-01-31", "99999999999-01-31T12:00:00Z", "infinite-past"})
    EXPECT_THAT(shown(client().get(since + ambiguous)), HasSubstr("400 'since' is not a time")) << ambiguous;
}

TEST_F(Input, JsonMembersAreNamedByTheirPath) {
  app_.post("/", [](Exchange& x) {
    const JsonFields order(read_json(x));
    int count = order.get<std::optional<int>>("extra").value_or(0);
    for (const JsonFields& item : order.get<std::vector<JsonFields>>("items"))
      count += item.get<uint8_t>("count");
    send_json(x, {{"count", count}});
  });
  const auto post = [&](const char* json) { return shown(client().post_json("/", json)); };
  EXPECT_EQ(post(R"({"extra": null, "items": [{"count": 2}, {"count": 3.0}]})"), R"(200 {"count":5})");
  EXPECT_EQ(post(R"({"items": [{"count": 2}, {}]})"), "400 'items[1].count' is missing\n");
  for (const char* count : {"256", "-1", "1.5", "\"1\"", "null"}) {
    EXPECT_EQ(post((std::string(R"({"items": [{"count": )") + count + "}]}").c_str()),
              "400 'items[0].count' is not a number in range\n");
  }
  EXPECT_EQ(post(R"({"items": [7]})"), "400 'items[0]' is not an object\n");
  EXPECT_EQ(post(R"({"items": {}})"), "400 'items' is not an array\n");
  EXPECT_EQ(post("[]"), "400 the body is not a JSON object\n");
}

}  // namespace
}  // namespace eleventh
