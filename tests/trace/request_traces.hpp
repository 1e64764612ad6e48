#pragma once

// Traces of `web:request` events whose every time and value a test chooses.

#include <perdure/facility.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replay/trace/projection.hpp"

namespace perdure::test {

struct Request {
  std::uint64_t cycles = 0;
  std::string_view route = "/";
  std::int16_t shard = 0;
  std::int64_t took_us = 0;
  std::uint8_t status = 0;
  std::string_view user = "ann";
};
PERDURE_TRACE_STRUCT(Request, route, shard, user, took_us, status);

/// Writes a trace with chosen times. Samples are cycles and Unix time; the nominal rate is 1 GHz.
void write_trace(const std::filesystem::path& path, std::uint8_t id,
                 const std::map<std::uint64_t, std::uint64_t>& samples,
                 const std::vector<std::vector<Request>>& threads);

detail::ProjectionOptions requests_by(const std::string& entity,
                                      std::optional<std::uint64_t> origin_ns = {});

/// Puts the low `bytes` of `value` into the file.
void overwrite(const std::filesystem::path& file, std::size_t offset, std::uint64_t value,
               std::size_t bytes = 8);

}  // namespace perdure::test
