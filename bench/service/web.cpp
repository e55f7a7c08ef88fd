// Forms, files, cookies, and calls to other services.
#include <memory>
#include <string>

#include "bench/service/service.h"
#include "eleventh/http/client.h"
#include "eleventh/http/cors.h"
#include "eleventh/http/upload.h"

namespace eleventh::bench {

void define_forms(App& app) {
  app.post("/form", [](Exchange& x) {
    x.send(std::to_string(read_form(x).get<std::vector<std::string>>("tag").size()));
  });
  app.post("/multipart",
           [](Exchange& x) {
             size_t size = 0;
             Multipart parts(x);
             while (std::optional<Upload> part = parts.next()) {
               while (const size_t more = part->read_some().size()) size += more;
             }
             x.send(std::to_string(size));
           })
      .max_body(size_t{100} << 20);
}

void define_files(App& app, const std::filesystem::path& folder) {
  app.get("/files/{name}", [folder](Exchange& x) { x.send_file(folder / x.request().variable("name")); });
}

void define_cookies(App& app) {
  app.on_request(cors({.origins = {"https://shop.example"}, .credentials = true, .path = "/cookies"}));
  app.get("/cookies", [](Exchange& x) {
    for (size_t i = number(x, "count"); i > 0; --i)
      x.response().cookie("c" + std::to_string(i), "0123456789");
    x.send("set");
  });
}

void define_relay(App& app, uint16_t own_port) {
  const std::string upstream = "http://127.0.0.1:" + std::to_string(own_port) + "/download?bytes=";
  app.get("/relay", [upstream, client = std::make_shared<HttpClient>()](Exchange& x) {
    x.send(client->get(upstream + std::to_string(number(x, "bytes"))).body);
  });
}

}  // namespace eleventh::bench
