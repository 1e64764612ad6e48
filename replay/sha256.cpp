#include "replay/sha256.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "schema/text.hpp"

namespace perdure::detail {
namespace {

/// Hashing this much outlasts the kernel's work on a batch of a file, so the thread stays busy.
constexpr std::size_t buffer_bytes = 16 << 20;

void check(bool succeeded) {
  if (!succeeded) fail(Errc::unsupported, "OpenSSL cannot compute SHA-256");
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  check(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

void Sha256::update(std::span<const std::byte> bytes) {
  filling_.reserve(buffer_bytes);
  while (!bytes.empty()) {
    const auto part = bytes.first(std::min(bytes.size(), buffer_bytes - filling_.size()));
    filling_.insert(filling_.end(), part.begin(), part.end());
    bytes = bytes.subspan(part.size());
    if (filling_.size() == buffer_bytes) hash_filled_buffer();
  }
}

void Sha256::hash_filled_buffer() {
  if (hashed_.valid()) hashed_.get();
  filling_.swap(hashing_);
  filling_.clear();
  hashed_ = std::async(std::launch::async | std::launch::deferred, [this] {
    check(EVP_DigestUpdate(context_.get(), hashing_.data(), hashing_.size()) == 1);
  });
}

std::string Sha256::finish() {
  hash_filled_buffer();
  hashed_.get();
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  check(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr) == 1);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace perdure::detail
