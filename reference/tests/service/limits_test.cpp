// Input far past each limit, sent to a process that has too little memory to hold it.

#include <fstream>

#include "reference/tests/http/wire.h"
#include "support/scratch_folder.h"

namespace eleventh {
namespace {

using namespace std::string_literals;

// The limit on data counts address space, so the carriers, which each reserve some, are fixed in number.
std::vector<std::string> capped_service(const std::string& flag) {
  std::vector<std::string> command{LIMITS_SERVICE, "--threads.carriers=2", flag};
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // Shadow memory would count too.
  command.insert(command.begin(), {"prlimit", "--data=268435456", "--cpu=20"});
#endif
  return command;
}

class Limits : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(fetch("small").body, "small");
    EXPECT_EQ(service_.stop(kPatience), 0) << service_.error_output();
  }

  Reply fetch(const std::string& route) const {
    return Wire(port_).request("GET /fetch/" + std::to_string(port_) + "/" + route).reply();
  }

  support::Process service_{capped_service("--server.port=0")};
  uint16_t port_ = announced_port(service_);
};

TEST_F(Limits, JsonNestedAsDeepAsABodyAllowsIsRefused) {
  for (const std::string& level : {"["s, R"({"":)"s}) {
    std::string body;
    while (body.size() < ServerOptions().max_body) body += level;
    const std::string headers =
        "Content-Type: application/json\r\nContent-Length: " + std::to_string(body.size()) + "\r\n";
    EXPECT_EQ(Wire(port_).request("POST /json", headers).send(body).reply().status, 400);
  }
}

TEST_F(Limits, AWebSocketMessageThatIsHugeOrNeverEndsIsRefused) {
  const std::string mask(4, '\0');
  const std::string one_terabyte = "\x82\xff\0\0\x01\0\0\0\0\0"s + mask;
  const std::string unfinished = "\x02\x80" + mask;
  const std::string continuation = "\x00\xfe\xff\xff"s + mask + std::string(0xffff, 'x');
  for (const std::string& start : {one_terabyte, unfinished}) {
    Wire wire(port_);
    ASSERT_EQ(wire.upgrade("/socket").status, 101);
    wire.send(start);
    for (int i = 0; i < 20; ++i) wire.send(continuation);
    EXPECT_EQ(wire.read(4), "\x88\x02\x03\xf1");  // A close with the code 1009.
    for (int i = 0; i < 6000; ++i) wire.send(continuation);
  }
}

TEST_F(Limits, TheClientRefusesAnEndlessBodyAndALongHead) {
  EXPECT_THAT(fetch("endless").body, HasSubstr("body limit"));
  EXPECT_THAT(fetch("long-head").body, HasSubstr("bad HTTP response"));
}

TEST_F(Limits, AsiosThreadStartsOnlyWithItsFirstUse) {
  const auto thread_names = [&] {
    std::string names;
    for (const auto& thread :
         std::filesystem::directory_iterator("/proc/" + std::to_string(service_.pid()) + "/task")) {
      std::string name;
      std::ifstream(thread.path() / "comm") >> name;
      names += name + " ";
    }
    return names;
  };
  EXPECT_EQ(Wire(port_).request("GET /small").reply().body, "small");
  EXPECT_THAT(thread_names(), Not(HasSubstr("11th-asio")));
  fetch("small");
  EXPECT_THAT(thread_names(), HasSubstr("11th-asio"));
}

TEST(SettingsLimit, AHugeFileIsRefusedUnread) {
  const support::ScratchFolder folder;
  const std::string path = folder.write("huge.toml", "");
  std::filesystem::resize_file(path, 1UL << 30);
  const support::Finished finished = support::run(capped_service("--config=" + path));
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.error_output, HasSubstr("larger than 1 MiB"));
}

}  // namespace
}  // namespace eleventh
