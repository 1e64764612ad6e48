// An HTTP order service. Kill it at any moment and start it again: each order is charged once, and
// then shipped or refunded once.
//
// usage: order-service FOLDER PORT

#include <spdlog/spdlog.h>
#include <boost/lexical_cast/try_lexical_convert.hpp>

#include <iostream>

#include "api.hpp"
#include "fulfilment.hpp"

namespace {

void log_event(const perdure::RuntimeEvent& event) {
  using enum perdure::RuntimeEvent::Kind;
  const bool is_trouble =
      event.kind == diverged || event.kind == store_unavailable || event.kind == snapshot_refused;
  spdlog::log(is_trouble ? spdlog::level::warn : spdlog::level::info, "{}: {} {}", event.task_id,
              to_string(event.kind), event.detail);
}

}  // namespace

int main(int argc, char** argv) try {
  std::uint16_t port = 0;
  if (argc != 3 || !boost::conversion::try_lexical_convert(argv[2], port)) {
    std::cerr << "usage: order-service FOLDER PORT\n";
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  std::filesystem::create_directories(folder);
  spdlog::info("keeping orders in {}", folder.string());

  perdure::Runtime runtime{{.store = perdure::sqlite(folder / "orders.db"),
                            .trace_dir = folder / "traces",
                            .step_threads = 2,
                            .on_event = log_event}};
  shop::define_fulfilment(runtime, folder / "ledger.txt");
  runtime.start();
  shop::serve_http(port,
                   [&](const shop::Request& request) { return shop::answer(runtime, request); });

  // Running steps finish, and unfinished orders are snapshotted for the next process.
  const bool is_clean = runtime.shutdown(std::chrono::seconds{10});
  spdlog::info(is_clean ? "stopped" : "stopped, with steps that will run again");
} catch (const std::exception& error) {
  spdlog::critical("{}", error.what());
  return 1;
}
