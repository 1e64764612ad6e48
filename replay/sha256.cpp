#include "replay/sha256.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

/// Hashing this much outlasts the kernel's work on a batch of a file, so the thread stays busy.
constexpr std::size_t most_buffer_bytes = 16 << 20;

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

std::string in_hex(const Digest& digest) { return fmt::format("{:02x}", fmt::join(digest, "")); }

void check(bool succeeded) {
  if (!succeeded) fail(Errc::unsupported, "OpenSSL cannot compute SHA-256");
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  check(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

void Sha256::update(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    filling_.reserve(most_buffer_bytes);
    const auto part = bytes.first(std::min(bytes.size(), buffer_bytes_ - filling_.size()));
    filling_.insert(filling_.end(), part.begin(), part.end());
    bytes = bytes.subspan(part.size());
    if (filling_.size() == buffer_bytes_) flush();
  }
}

void Sha256::flush() {
  if (filling_.empty()) return;
  if (hashed_.valid()) hashed_.get();
  buffer_bytes_ = std::min(buffer_bytes_ + buffer_bytes_ / 4, most_buffer_bytes);
  filling_.swap(hashing_);
  filling_.clear();
  hashed_ = std::async(std::launch::async | std::launch::deferred, [this] {
    check(EVP_DigestUpdate(context_.get(), hashing_.data(), hashing_.size()) == 1);
  });
}

std::string Sha256::finish() {
  flush();
  if (hashed_.valid()) hashed_.get();
  Digest digest{};
  check(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr) == 1);
  return in_hex(digest);
}

std::string sha256_of(std::span<const std::byte> bytes) {
  Digest digest{};
  check(EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr) == 1);
  return in_hex(digest);
}

}  // namespace perdure::detail
