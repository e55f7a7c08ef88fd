#include "conformance/profiles/properties.h"

namespace eleventh::conformance {

Profile pool_profile() {
  using enum Level;
  return {
      .name = "pool",
      .summary =
          "What runs out is the connection pool. These rules run on real PostgreSQL, and the suite checks on "
          "the database's side too: it counts a pool's connections by an `application_name` that it assigns, "
          "once closing ones have gone.",
      .rules =
          {{"POOL-1", kMust, "A pool of n never has more than n connections.",
            "The database's own limit is shared out among services by these numbers."},
           {"POOL-2", kMust,
            "A plain statement gives its connection back at once, so streams that borrow per event never "
            "exhaust the pool.",
            "This is the cure for the eleventh user's wait."},
           {"POOL-3", kMust, "A transaction or a row-by-row cursor keeps its slot until it ends.",
            "Its state lives on that connection, and nobody else's statements may mix with it."},
           {"POOL-4", kMust,
            "With no acquire timeout, and n slots held by requests that are not themselves waiting for one, "
            "user n+1 gets no result and no error, only a wait (headers may arrive). Routes with no database "
            "are still served.",
            "This is the stall itself. It has to stay confined to those who need the pool."},
           {"POOL-5", kMust, "Among waiters that will keep their slot, freeing one slot serves exactly one.",
            "None is a lost wake-up, and two is a pool past its size."},
           {"POOL-6", kMust,
            "With an acquire timeout, the waiter gets an exception after that time, and not before. No slot "
            "is lost.",
            "A timeout turns silence into an error. One that leaks turns a burst into an outage."},
           {"POOL-7", kShould,
            "A transaction or cursor left open is rolled back and returned when the context closes: on "
            "return, exception or disconnect.",
            "Otherwise n forgetful requests, however far apart, stop the service."},
           {"POOL-8", kShould,
            "The next borrower gets a live connection outside any transaction, also after the server ended "
            "its backend.",
            "A write inside a stranger's transaction is lost without any error."},
           {"POOL-9", kShould, "No setting, lock or temporary table passes from one borrower to the next.",
            "One tenant's request would run with the rights of another."},
           {"POOL-10", kShould,
            "A waiter whose client has left, and that has not used the database yet, gives up its place.",
            "Under overload, every slot would go to requests that nobody is waiting for."},
           {"TX-1", kShould, "Commit persists; leaving a transaction without it rolls back.",
            "An early return or an exception must not save half of the work."},
           {"TX-2", kShould, "After a failed statement, even a caught one, commit fails loudly.",
            "PostgreSQL answers such a `COMMIT` with a rollback and no error."},
           {"TX-3", kShould,
            "A nested transaction joins the outer one, on the same slot, and its rollback dooms the outer.",
            "A second slot deadlocks a full pool, and an ignored rollback commits what was to be undone."}},
      .open = {"The order of waiters.", "Whether connections are opened ahead of need.",
               "A statement or transaction beside an open cursor may share its connection, borrow another, "
               "or throw.",
               "In a doomed transaction, later statements and the commit may throw."},
      .properties =
          joined({pool::exhaustion_properties(), pool::recovery_properties(), pool::borrower_properties(),
                  pool::transaction_properties(), workload::pool_properties()})};
}

}  // namespace eleventh::conformance
