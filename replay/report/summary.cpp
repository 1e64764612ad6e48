#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>

#include "replay/report/report.hpp"
#include "replay/text/text_layout.hpp"
#include "schema/base/printable.hpp"

namespace perdure::detail {
namespace {

std::string origin_text(std::uint64_t origin_ns) {
  if (origin_ns == 0) return "time 0";
  constexpr std::uint64_t second_ns = 1'000'000'000;
  return fmt::format("{:%F %T}.{:09} UTC",
                     fmt::gmtime(static_cast<std::time_t>(origin_ns / second_ns)),
                     origin_ns % second_ns);
}

}  // namespace

std::string to_summary(const Report& report) {
  std::string text;
  const auto line = [&](std::string_view label, const std::string& content) {
    text += fmt::format("{:<9}{}\n", label, printable(content));
  };
  const auto& [grid, cells, kept, dropped] = report.features;
  line("Events", fmt::format("{} {}: {} kept, {} dropped", grouped(report.n_events()),
                             report.source.event_kind, grouped(kept), grouped(dropped.total())));
  if (dropped.total() > 0) {
    line("Dropped", fmt::format("{} past the last entity, {} past the last window, {} past both",
                                grouped(dropped.entity_only), grouped(dropped.window_only),
                                grouped(dropped.both)));
  }
  for (const auto& loss : report.source.losses) {
    if (loss.count > 0) line("Warning", grouped(loss.count) + ' ' + loss.meaning);
  }
  if (report.source.damage) line("Warning", "parts are damaged, and are not counted");
  line("Grid",
       fmt::format("{} by {} of {}, from {}", counted(grid.n_entities, "entity", "entities"),
                   counted(grid.n_windows, "window"),
                   exact_time(grid.window_size_ns, grid.window_size_ns),
                   origin_text(report.source.origin_ns)));
  const auto& kernel = report.kernel;
  line("Kernel", fmt::format("{} ({}, {}){}{}", report.backend_name(), kernel.processor,
                             counted(kernel.threads, "thread"),
                             kernel.why_not_cuda.empty() ? "" : ", since ", kernel.why_not_cuda));
  if (report.hashes) {
    line("SHA-256", report.hashes->projection + "  events");
    line("", report.hashes->features + "  features");
  }
  return text;
}

}  // namespace perdure::detail
