// The routes that the benchmarks need beyond those of `eleventh-reference serve`. The Go peer has them too,
// except for the ones that observe a cap.
#pragma once

#include <cstddef>
#include <filesystem>

#include "eleventh/db/pool.h"
#include "eleventh/http/app.h"

namespace eleventh::bench {

inline size_t number(const Exchange& x, std::string_view name) {
  return x.request().query<size_t>(name).value_or(0);
}

// POST /api/v1/tenants/{tenant}/shop/orders0/{id} and so on, behind five hooks and with three executors.
void define_orders(App& app, size_t routes);
void define_bodies(App& app);
void define_exceptions(App& app);
void define_database(App& app, Pool& pool);
void define_notifications(App& app, Pool& pool);
void define_forms(App& app);
void define_files(App& app, const std::filesystem::path& folder);
void define_cookies(App& app);
void define_relay(App& app, uint16_t own_port);
void define_fan_out(App& app);
void define_observed_caps(App& app, Pool& pool);

}  // namespace eleventh::bench
