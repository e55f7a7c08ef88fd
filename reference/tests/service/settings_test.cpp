#include "eleventh/service/settings.h"

#include "reference/tests/support.h"
#include "support/scratch_folder.h"

namespace eleventh {
namespace {

Settings load(const std::string& toml, std::vector<const char*> flags = {}) {
  const support::ScratchFolder folder;
  const std::string path = folder.write("my settings.toml", toml);
  flags.insert(flags.begin(), {"program", "--config", path.c_str()});
  return Settings::load(static_cast<int>(flags.size()), flags.data());
}

TEST(Settings, FlagsOverrideTheEnvironmentWhichOverridesTheFile) {
  setenv("ELEVENTH_SERVER_PORT", "2", 1);
  setenv("ELEVENTH_MQ_THREAD_COUNT_SEND_MAIL", "7", 1);
  setenv("ELEVENTH_PORT", "tcp://not-ours", 1);
  const Settings settings =
      load("server.port = 1\nmq.thread_count = {send_mail = 1, Export = 3}\nthreads.virtual.enabled = false",
           {"--server.port=3", "--scheduler.execute-threads", "0"});
  unsetenv("ELEVENTH_SERVER_PORT");
  unsetenv("ELEVENTH_MQ_THREAD_COUNT_SEND_MAIL");
  EXPECT_EQ(settings.server.port, 3);
  EXPECT_THAT(settings.mq.thread_count,
              ElementsAre(testing::Pair("Export", 3), testing::Pair("send_mail", 7)));
  EXPECT_EQ(settings.scheduler.execute_threads, 0);
  EXPECT_EQ(settings.server.platform_threads, 200);
}

TEST(Settings, AnOverrideFindsANameOfTheUsersInAnySpelling) {
  setenv("ELEVENTH_APP_API_KEY", "new", 1);
  const Settings settings =
      load("app.apiKey = 'old'\nmq.thread_count.Export = 3", {"--mq.thread_count.export=4"});
  unsetenv("ELEVENTH_APP_API_KEY");
  EXPECT_THAT(settings.app, ElementsAre(testing::Pair("apiKey", "new")));
  EXPECT_THAT(settings.mq.thread_count, ElementsAre(testing::Pair("Export", 4)));
  EXPECT_EQ(settings.required("api-key"), "new");
  EXPECT_THAT([&] { settings.required("token"); }, ThrowsMessage<SettingsError>("app.token is not set"));
}

TEST(Settings, AFileReadsTheSameHoweverItWasSaved) {
  for (const char* text : {"[db]\nmaximum_pool_size = 5\nacquire_timeout = '2s'\n[server]\nmax_body = "
                           "'1MiB'\n[app]\nname = 'Zoë'\n",
                           "\xEF\xBB\xBF\r\n\r\n[DB]  # é\r\nmaximumPoolSize=\"5\"\r\n\r\nACQUIRE-TIMEOUT = "
                           "'2 S'\r\n[Server]\r\n"
                           "max_body = 1_048_576\r\n[app]\r\nname = \"Zoë\""}) {
    const Settings settings = load(text);
    EXPECT_EQ(settings.db.size, 5);
    EXPECT_EQ(settings.db.acquire_timeout, 2s);
    EXPECT_EQ(settings.server.max_body, 1 << 20);
    EXPECT_EQ(settings.app.at("name"), "Zoë");
  }
}

TEST(Settings, AnErrorNamesTheKeyAndItsLineButNotTheValue) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\n[db]\nurll = 'hunter2'", ":3: unknown key \"db.urll\"; the nearest is db.url"},
      {"port = 1", "the nearest is server.port"},
      {"db.pool_size = 1", "the nearest is db.maximum_pool_size"},
      {"db.url = 'hunter2'", ":1: bad value for db.url: the database URL is malformed"},
      {"scheduler.time_zone = 'hunter2'", ":1: bad value for scheduler.time_zone: expected a time zone"},
      {"app.a_b = 1\napp.aB = 2", "is also set at"},
      {"[server]\nport = 70000", ":2: bad value for server.port: expected a whole number from 0 to 65535"},
      {"db.acquire_timeout = 30", ":1: bad value for db.acquire_timeout: expected a duration with its unit"},
      {"server.max_body = 'hunter2'", ":1: bad value for server.max_body"},
      {"db.maximum_pool_size = 1\ndb.maximumPoolSize = 2", "db.maximum_pool_size is also set at"},
      {"\n\ndb.url = hunter2", "toml:3: "},
      {std::string(2 << 20, '#'), "larger than 1 MiB"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { load(entry.first); },
                ThrowsMessage<SettingsError>(AllOf(HasSubstr(entry.second), Not(HasSubstr("hunter2")))));
  }
  EXPECT_THAT([] { load("", {"--db.url"}); },
              ThrowsMessage<SettingsError>(HasSubstr("--db.url needs a value")));
}

}  // namespace
}  // namespace eleventh
