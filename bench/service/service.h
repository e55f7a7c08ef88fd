// The routes that the benchmarks need beyond those of `eleventh-reference serve`. The Go peer has them too,
// except for the ones that observe a cap.
#pragma once

#include <cstddef>

#include "eleventh/db/pool.h"
#include "eleventh/http/app.h"

namespace eleventh::bench {

// POST /api/v1/tenants/{tenant}/shop/orders0/{id} and so on, behind five hooks and with three executors.
void define_orders(App& app, size_t routes);
void define_bodies(App& app);
void define_exceptions(App& app);
void define_database(App& app, Pool& pool);
void define_fan_out(App& app);
void define_observed_caps(App& app, Pool& pool);

}  // namespace eleventh::bench
