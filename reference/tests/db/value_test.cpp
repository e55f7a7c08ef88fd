// Times, UUIDs, arrays, JSON and bytes, with the server as the judge.

#include <rapidcheck.h>

#include <boost/json.hpp>
#include <cmath>
#include <numeric>

#include "reference/tests/db/database.h"

namespace eleventh {
namespace {

namespace json = boost::json;
using namespace std::chrono;

class Values : public Database {
 protected:
  template <class T>
  T echo(const std::string& type, const T& value) {
    return pool_.query("select $1::" + type, value).one().template get<T>(0);
  }

  Pool pool_{options(1)};
};

TEST_F(Values, TimesKeepTheirInstantInAnyZone) {
  const Transaction transaction = pool_.begin();
  for (const char* zone : {"UTC", "Asia/Kathmandu", "Europe/Amsterdam", "America/St_Johns"}) {
    pool_.query("select set_config('TimeZone', $1, true)", zone);
    for (const Timestamp time :
         {Timestamp(sys_days(2030y / 7 / 1) + 1us), Timestamp(sys_days(1890y / 1 / 1) - 1us)}) {
      EXPECT_EQ(echo("timestamptz", time), time) << zone;
      EXPECT_EQ(echo("timestamp", time), time) << zone;
    }
    EXPECT_EQ(
        pool_.query("select extract(epoch from $1::timestamptz)::int", sys_seconds(11s)).one().get<int>(0),
        11);
  }
  EXPECT_EQ(echo("date", Date(2028y / 2 / 29)), 2028y / 2 / 29);
  const Row odd = pool_.query("select 'infinity'::timestamptz, '0044-03-15 BC'::date").one();
  EXPECT_THROW(odd.get<Timestamp>(0), DatabaseError);
  EXPECT_THROW(odd.get<Date>(1), DatabaseError);
}

TEST_F(Values, ArraysHoldAnyTextAndNulls) {
  using Texts = std::vector<std::optional<std::string>>;
  const auto awkward = rc::gen::element<std::string>("", "NULL", "\"", "\\", ",", "{", "}", " ", "ü", "\n");
  for (int seed = 0; seed < 100; ++seed) {
    Texts texts;
    for (const auto& parts : rc::gen::container<std::vector<std::vector<std::string>>>(
                                 rc::gen::container<std::vector<std::string>>(awkward))(rc::Random(seed), 4)
                                 .value()) {
      texts.push_back(parts.empty()
                          ? std::nullopt
                          : std::optional(std::accumulate(parts.begin(), parts.end(), std::string())));
    }
    EXPECT_EQ(echo("text[]", texts), texts) << "seed " << seed;
  }
  const std::vector ids{Uuid::random(), Uuid::random()};
  EXPECT_EQ(echo("uuid[]", ids), ids);
  const std::vector blobs{Bytes{std::string("\0\xff\\", 3)}, Bytes{}};
  EXPECT_EQ(echo("bytea[]", blobs), blobs);
  const Row unfit = pool_.query("select array[[1], [2]], array[1, null], '{}'::jsonb").one();
  for (size_t column = 0; column < 3; ++column)
    EXPECT_THROW(unfit.get<std::vector<int>>(column), DatabaseError);
}

TEST_F(Values, BytesAreNeverTakenForAnotherTypeAlsoOnceCached) {
  for (int i = 0; i < 20; ++i) EXPECT_EQ(pool_.query("select length($1)", "ü").one().get<int>(0), 1);
  for (int i = 0; i < 20; ++i) EXPECT_EQ(pool_.query("select length($1)", Bytes{"ü"}).one().get<int>(0), 2);
  const Bytes raw{std::string("\0\xff", 2)};
  const double cached = metric("eleventh_pool_cached_statements_total");
  for (int i = 0; i < 20; ++i) EXPECT_EQ(echo("bytea", raw), raw);
  EXPECT_GT(metric("eleventh_pool_cached_statements_total"), cached);
  EXPECT_THROW(pool_.query("insert into notes values ($1)", Bytes{"1234"}), DatabaseError);
}

TEST_F(Values, JsonTravelsParsedOrAsText) {
  const json::value document{{"a", {1, "ü\"", nullptr}}};
  EXPECT_EQ(echo("jsonb", document), document);
  EXPECT_EQ(echo("json", JsonText{"[1.10]"}).text, "[1.10]");
  try {
    echo("jsonb", json::value(std::string(1, '\0')));
    ADD_FAILURE() << "jsonb took a NUL";
  } catch (const DatabaseError& error) {
    EXPECT_EQ(error.status(), 400);
  }
  EXPECT_THROW(pool_.query("select 'text'").one().get<JsonText>(0), DatabaseError);
}

TEST_F(Values, FractionsInJsonKeepEveryBit) {
  json::array fractions{1e-320, -1.7976931348623157e308};
  for (int i = 1; i <= 1000; ++i) fractions.emplace_back(std::sin(i));
  EXPECT_EQ(echo<json::value>("json", fractions), fractions);
}

TEST_F(Values, RowsAsJsonAreWhatTheServerWouldWrite) {
  const std::string rows = R"(
      select n, -n::int8 << 40 as "a ""b""", n / 3.0 as exact, 1e300::float8 as huge, 'NaN'::float4 as nan,
             '-Infinity'::numeric as low, n = 1 as yes, null::int as nothing, '' as blank, E'ü"\\\n\001' as text,
             '{"a": [1]}'::jsonb as document, array['{"b": "c,}"}'::json] as documents, '\x00ff'::bytea as bytes,
             timestamptz '2030-01-31 12:00:00.5+00' as instant, timestamp '2030-01-31 12:00' as local,
             'infinity'::timestamptz as never, date '2030-01-31' as day, array[[1, null], [3, 4]] as grid,
             '[0:1]={a,"NULL"}'::text[] as bounded, '{}'::bool[] as none, array[now()] as times,
             interval '1 day' as span, md5('')::uuid as id, array[int4range(1, 3)] as ranges,
             array[point(1, 2)] as points
      from generate_series(1, 2) n)";
  const Transaction transaction = pool_.begin();
  for (const char* zone : {"America/New_York", "Asia/Kolkata"}) {
    pool_.query("select set_config('TimeZone', $1, true)", zone);
    const auto expected = pool_.query("select json_agg(r) from (" + rows + ") r").one().get<json::value>(0);
    const Result result = pool_.query(rows);
    EXPECT_EQ(json::parse(result.json().text), expected);
    EXPECT_EQ(json::parse(result.first().value().json().text), expected.at(0));
  }
  EXPECT_EQ(pool_.query("select 1 where false").json().text, "[]");
}

}  // namespace
}  // namespace eleventh
