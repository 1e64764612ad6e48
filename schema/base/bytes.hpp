#pragma once

#include <cstddef>
#include <cstdlib>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

namespace perdure::detail {

using Bytes = std::span<const std::byte>;

/// Takes a stream's bytes, piece by piece.
using ByteSink = std::function<void(Bytes)>;

/// Gives a stream's next piece, which is valid until the next call. An empty piece is the end.
using ByteSource = std::function<Bytes()>;

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span{text}); }

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// A growing byte array. Unlike a vector it neither clears new room nor, when large, holds two
/// copies while it grows.
class ByteBuffer {
 public:
  [[nodiscard]] Bytes bytes() const { return {data_.get(), size_}; }

  /// Makes room for at least `count` more bytes, and returns all the room. Throws
  /// `Errc::limit_exceeded` if the machine's memory cannot hold them.
  std::span<std::byte> room(std::size_t count) {
    if (count > capacity_ - size_) grow(count);
    return {data_.get() + size_, capacity_ - size_};
  }
  /// Takes `count` bytes of the room into the content.
  void extend(std::size_t count) { size_ += count; }
  void append(Bytes bytes);

 private:
  struct Free {
    void operator()(std::byte* data) const { std::free(data); }
  };

  void grow(std::size_t count);

  std::unique_ptr<std::byte, Free> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace perdure::detail
