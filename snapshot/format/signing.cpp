#include "snapshot/format/signing.hpp"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <boost/algorithm/hex.hpp>

#include <algorithm>
#include <array>
#include <tuple>

#include "schema/base/text.hpp"
#include "schema/base/unaligned.hpp"
#include "snapshot/format/state_limits.hpp"

namespace perdure::detail {

namespace {

constexpr std::uint32_t signature_version = 1;
constexpr std::uint32_t skippable_magic = 0x184d2a5d;
constexpr std::size_t min_secret_bytes = 32;

using KeyId = std::array<std::byte, 8>;
using Tag = std::array<std::byte, 32>;

struct SignatureHead {
  std::uint32_t magic = skippable_magic;
  std::uint32_t length = 16;
  std::array<char, 4> name{'P', 'D', 'S', 'G'};
  std::uint32_t version = signature_version;
  KeyId key{};
};

struct SignatureTail {
  std::uint32_t magic = skippable_magic;
  std::uint32_t length = sizeof(Tag);
  Tag tag{};
};

static_assert(sizeof(SignatureHead) + sizeof(SignatureTail) == signature_bytes);

template <class Frame>
Bytes frame_bytes(const Frame& frame) {
  return std::as_bytes(std::span{&frame, 1});
}

class Hmac {
 public:
  /// The message begins with each field of `binding`, behind its length and a colon. A file begins
  /// with no digit, so no two messages are alike.
  Hmac(std::string_view secret, Binding binding) {
    // A runtime that a static owns takes its last snapshots after `main` has returned, by when
    // OpenSSL would have torn itself down.
    check(OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1);
    const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> method{
        EVP_MAC_fetch(nullptr, OSSL_MAC_NAME_HMAC, nullptr), EVP_MAC_free};
    if (method) context_.reset(EVP_MAC_CTX_new(method.get()));
    std::string digest = "SHA256";
    const std::array settings{
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
        OSSL_PARAM_construct_end()};
    check(context_ &&
          EVP_MAC_init(context_.get(), reinterpret_cast<const unsigned char*>(secret.data()),
                       secret.size(), settings.data()) == 1);
    for (const std::string_view field : binding) {
      add(bytes_of(std::to_string(field.size()) + ':'));
      add(bytes_of(field));
    }
  }

  void add(Bytes bytes) {
    check(EVP_MAC_update(context_.get(), reinterpret_cast<const unsigned char*>(bytes.data()),
                         bytes.size()) == 1);
  }

  Tag finish() {
    Tag tag{};
    std::size_t size = 0;
    check(EVP_MAC_final(context_.get(), reinterpret_cast<unsigned char*>(tag.data()), &size,
                        tag.size()) == 1 &&
          size == tag.size());
    return tag;
  }

 private:
  static void check(bool succeeded) {
    if (!succeeded) fail(Errc::unsupported, "OpenSSL cannot compute HMAC-SHA-256");
  }

  std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> context_{nullptr, EVP_MAC_CTX_free};
};

std::string key_name(const KeyId& id) { return boost::algorithm::hex(std::string{text_of(id)}); }

SignatureHead read_head(Bytes start) {
  if (!starts_like_signed(start)) {
    fail(Errc::unauthenticated, "it is not signed, and with a key only signed snapshots are read");
  }
  if (start.size() < sizeof(SignatureHead)) {
    fail(Errc::truncated, "it is truncated after ", start.size(), " bytes");
  }
  const auto head = load_unaligned<SignatureHead>(start.data());
  if (head.name != SignatureHead{}.name) {
    fail(Errc::unrecognized, "it is an LZ4 file, but not a perdure snapshot");
  }
  if (head.version > signature_version) {
    fail(Errc::unsupported, "it has signature version ", head.version,
         ", and this release reads up to version ", signature_version, "; use a newer perdure");
  }
  if (head.version == 0 || head.length != SignatureHead{}.length) {
    fail(Errc::corrupt, "it is damaged (its signature cannot be read)");
  }
  return head;
}

SignatureTail read_tail(Bytes file) {
  if (file.size() > signature_bytes) {
    const auto tail = load_unaligned<SignatureTail>(file.last(sizeof(SignatureTail)).data());
    if (tail.magic == skippable_magic && tail.length == sizeof(Tag)) return tail;
  }
  fail(Errc::truncated, "it is truncated or damaged (its ", file.size(),
       " bytes do not end with a signature)");
}

}  // namespace

struct KeyRing {
  struct Key {
    std::string secret;
    KeyId id;
  };

  static const KeyRing& of(const SnapshotKeys& keys) { return *keys.ring_; }

  void add(const std::string& secret) {
    if (secret.size() < min_secret_bytes) {
      fail(Errc::invalid_argument, "a snapshot key has ", secret.size(),
           " bytes, and needs at least ", min_secret_bytes,
           "; make one with `openssl rand -hex 32`");
    }
    Hmac hmac{secret, {}};
    hmac.add(bytes_of("perdure key id"));
    keys.push_back({secret, load_unaligned<KeyId>(hmac.finish().data())});
  }

  [[nodiscard]] const Key& find(const KeyId& id) const {
    std::string known;
    for (const Key& key : keys) {
      if (key.id == id) return key;
      known += (known.empty() ? "" : ", ") + key_name(key.id);
    }
    fail(Errc::unauthenticated, "it is signed with the unknown key ", key_name(id),
         ", and the keys given are ", known, "; if that is an older key of yours, accept it too");
  }

  /// The first one signs.
  std::vector<Key> keys;
};

// The label sets the digests apart from any checksum of the executable that is published, as its
// build id is.
SnapshotKeys key_of_executable(std::span<const Bytes> segments) {
  std::string secret;
  for (const Bytes segment : segments) {
    Hmac hmac{"perdure executable key", {}};
    hmac.add(segment);
    secret += text_of(hmac.finish());
  }
  return SnapshotKeys{secret};
}

void write_signed(const SnapshotKeys& keys, Binding binding,
                  const std::function<void(const ByteSink&)>& produce, const ByteSink& out) {
  if (keys.empty()) return produce(out);
  const KeyRing::Key& key = KeyRing::of(keys).keys.front();
  Hmac hmac{key.secret, binding};
  const ByteSink covered = [&](Bytes bytes) {
    hmac.add(bytes);
    out(bytes);
  };
  covered(frame_bytes(SignatureHead{.key = key.id}));
  produce(covered);
  out(frame_bytes(SignatureTail{.tag = hmac.finish()}));
}

bool starts_like_signed(Bytes start) {
  return text_of(frame_bytes(skippable_magic))
      .starts_with(text_of(start).substr(0, sizeof skippable_magic));
}

void authenticate(Bytes file, const SnapshotKeys& keys, Binding binding) {
  if (keys.empty()) return;
  const KeyRing::Key& key = KeyRing::of(keys).find(read_head(file).key);
  const Tag claimed = read_tail(file).tag;
  Hmac hmac{key.secret, binding};
  hmac.add(file.first(file.size() - sizeof(SignatureTail)));
  if (CRYPTO_memcmp(hmac.finish().data(), claimed.data(), claimed.size()) != 0) {
    fail(Errc::unauthenticated, "it is not what key ", key_name(key.id),
         " signed: it was changed or damaged, or was signed for ",
         binding.empty() ? "a task in a store" : "another task or position");
  }
}

ByteBuffer read_signed(Bytes start, const ByteSource& rest, const SnapshotKeys& keys) {
  // What its first bytes refuse is not worth reading.
  const SignatureHead head = read_head(start);
  if (!keys.empty()) std::ignore = KeyRing::of(keys).find(head.key);

  ByteBuffer copy;
  for (Bytes bytes = start; !bytes.empty(); bytes = rest()) copy.append(bytes);
  const Bytes file = copy.bytes();
  authenticate(file, keys, {});
  read_tail(file);
  return read_state_frame(file.subspan(sizeof head, file.size() - signature_bytes),
                          [] { return Bytes{}; });
}

}  // namespace perdure::detail

namespace perdure {

SnapshotKeys::SnapshotKeys(const std::string& signing, const std::vector<std::string>& accepted) {
  auto ring = std::make_shared<detail::KeyRing>();
  ring->add(signing);
  for (const std::string& secret : accepted) ring->add(secret);
  ring_ = std::move(ring);
}

}  // namespace perdure
