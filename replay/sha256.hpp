#pragma once

#include <cstddef>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

struct evp_md_ctx_st;

namespace perdure::detail {

/// Hashes on a thread of its own, since SHA-256 is several times slower than the feature kernel.
class Sha256 {
 public:
  Sha256();

  /// Copies `bytes`, and waits only while the hashing is a whole buffer behind.
  void update(std::span<const std::byte> bytes);

  /// The digest in lowercase hex. Nothing may be added afterwards.
  std::string finish();

 private:
  void hash_filled_buffer();

  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
  std::vector<std::byte> filling_;
  std::vector<std::byte> hashing_;
  /// Last, so that the thread ends before what it uses is freed.
  std::future<void> hashed_;
};

}  // namespace perdure::detail
