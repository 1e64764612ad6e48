// Runs what every store must pass on PostgreSQL.

#include <perdure/postgres.hpp>

#include "tests/store/suite/fixture.hpp"
#include "tests/support/postgres.hpp"

namespace perdure::test {

Store fresh_store() { return postgres(fresh_postgres_url()); }

}  // namespace perdure::test
