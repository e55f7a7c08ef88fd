#include "reference/adapter/dialect.h"

namespace eleventh::adapter {

void add_core(Dialect& dialect);
void add_executors(Dialect& dialect);
void add_threads(Dialect& dialect);
void add_pool(Dialect& dialect);
void add_sse(Dialect& dialect);
void add_websocket(Dialect& dialect);
void add_lazy(Dialect& dialect);
void add_jobs(Dialect& dialect);
void add_shutdown(Dialect& dialect);
void add_reload(Dialect& dialect);

Dialect reference_dialect() {
  Dialect dialect;
  add_core(dialect);
  add_executors(dialect);
  add_threads(dialect);
  add_pool(dialect);
  add_sse(dialect);
  add_websocket(dialect);
  add_lazy(dialect);
  add_jobs(dialect);
  add_shutdown(dialect);
  add_reload(dialect);
  return dialect;
}

}  // namespace eleventh::adapter
