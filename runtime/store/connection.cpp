#include "runtime/store/connection.hpp"

#include "schema/base/text.hpp"

namespace perdure::detail {

std::shared_ptr<Connection> Connection::open(const Store& store) {
  if (!store.connect_) {
    fail(Errc::invalid_argument, "no store was given; set `store` to perdure::sqlite(path)");
  }
  return store.connect_();
}

Store Connection::store(std::function<std::shared_ptr<Connection>()> connect) {
  Store store;
  store.connect_ = std::move(connect);
  return store;
}

}  // namespace perdure::detail
