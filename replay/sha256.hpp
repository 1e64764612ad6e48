#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

struct evp_md_ctx_st;

namespace perdure::detail {

class Sha256 {
 public:
  Sha256();

  void update(std::span<const std::byte> bytes);

  /// The digest in lowercase hex. Nothing may be added afterwards.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

/// The digest of `bytes` in lowercase hex.
std::string sha256_of(std::span<const std::byte> bytes);

}  // namespace perdure::detail
