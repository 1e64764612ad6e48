#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "replay/source/event_source.hpp"

namespace perdure::detail {

/// The two kinds of file that hold bare records, of 16 and of 48 bytes.
enum class EventFormat { compact, events48 };

/// The format that a file's name has as one of its words, as in "day.compact.bin". The content
/// cannot tell: any three compact events are also one valid 48-byte event.
std::optional<EventFormat> format_named_by(const std::filesystem::path& path);

/// Throws `Error`: `io` or `truncated`. Reading throws `Errc::invalid_argument` if packing an id
/// into 31 bits would count its event as another entity's.
std::unique_ptr<EventSource> open_event_file(const std::filesystem::path& path, EventFormat format);

}  // namespace perdure::detail
