#include "runtime/outside/variables/stream_formats.hpp"

#include <perdure/v1/variable_use.pb.h>

#include <atomic>
#include <iostream>
#include <utility>

#include "runtime/arch/machine.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

constexpr std::array<const char*, standard_stream_count> stream_names{"std::cout", "std::cerr",
                                                                      "std::clog", "std::cin"};

std::ios& standard_stream(std::size_t index) {
  // A coroutine may begin before this file's own constructors have run.
  static const std::ios::Init streams;
  return *std::array<std::ios*, standard_stream_count>{&std::cout, &std::cerr, &std::clog,
                                                       &std::cin}
              .at(index);
}

/// Whether any coroutine has changed each stream's format. Another that then sets the same changes
/// nothing, so from then on all carry it. Until then the format is the host's own affair.
constinit std::array<std::atomic<bool>, standard_stream_count> was_set_by_coroutine{};

}  // namespace

Range stream_at(std::size_t index) {
  const Address begin = address_of(dynamic_cast<void*>(&standard_stream(index)));
  return {begin, address_of(&standard_stream(index)) + sizeof(std::ios)};
}

StreamFormats::Format StreamFormats::Format::of(const std::ios& stream) {
  return {stream.flags(), stream.precision(), stream.width(), stream.fill()};
}

void StreamFormats::add(unsigned used) {
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    if ((used >> i & 1) == 0 || streams_[i].is_used) continue;
    streams_[i] = {true, Format::of(standard_stream(i)), standard_stream(i).getloc()};
  }
}

void StreamFormats::enter() {
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    if (streams_[i].is_used) streams_[i].format = Format::of(standard_stream(i));
  }
}

void StreamFormats::leave() {
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    if (!streams_[i].is_used) continue;
    const Format left = Format::of(standard_stream(i));
    if (std::exchange(streams_[i].format, left) != left) was_set_by_coroutine[i] = true;
  }
}

void StreamFormats::save(v1::VariableUse& saved, std::vector<std::string>& offences) const {
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    if (!streams_[i].is_used) continue;
    const std::ios& stream = standard_stream(i);
    if (stream.getloc() != streams_[i].locale ||
        coroutine_area().contains(address_of(stream.rdbuf()))) {
      offences.push_back(concat("`", stream_names[i],
                                "` has been given another locale or buffer, which no snapshot "
                                "holds; do that before the coroutine begins, or use a stream of "
                                "its own"));
    }
    if (!was_set_by_coroutine[i]) continue;
    const Format& left = streams_[i].format;
    v1::StreamFormat& format = *saved.add_streams();
    format.set_stream(static_cast<std::uint32_t>(i));
    format.set_flags(static_cast<std::uint32_t>(left.flags));
    format.set_precision(left.precision);
    format.set_width(left.width);
    format.set_fill(left.fill);
  }
}

void StreamFormats::restore(const v1::VariableUse& saved) {
  constexpr std::uint32_t all_flags = 0xffff;
  for (const v1::StreamFormat& format : saved.streams()) {
    if (format.stream() >= streams_.size() || format.flags() > all_flags)
      fail(Errc::corrupt, "its format of stream ", format.stream(), " is none that a stream has");
    was_set_by_coroutine[format.stream()] = true;
    // Other threads may be writing to it, so what is the same is left alone.
    std::ios& stream = standard_stream(format.stream());
    const auto flags = static_cast<std::ios::fmtflags>(format.flags());
    const auto fill = static_cast<char>(format.fill());
    if (stream.flags() != flags) stream.flags(flags);
    if (stream.precision() != format.precision()) stream.precision(format.precision());
    if (stream.width() != format.width()) stream.width(format.width());
    if (stream.fill() != fill) stream.fill(fill);
    streams_[format.stream()].format = Format::of(stream);
  }
}

}  // namespace perdure::detail
