#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/fingerprint.hpp"

namespace weir::detail {

/// Fills `bytes`, at most 256 of them, from the kernel's random source.
void fill_randomly(std::span<std::byte> bytes);

/// Makes fingerprints under a secret, so that clients cannot simply compute keys that collide.
class Hasher {
 public:
  using Secret = std::array<std::byte, 192>;

  Hasher() { fill_randomly(secret_); }
  explicit Hasher(const Secret& secret) : secret_(secret) {}
  [[nodiscard]] const Secret& secret() const { return secret_; }

  [[nodiscard, gnu::always_inline]] Fingerprint operator()(std::string_view text) const {
    return text.size() <= 16 ? of_short(text) : of_long(text);
  }

  /// Of two parts in order. As each is a fingerprint, no two ways of splitting a text meet.
  [[nodiscard]] Fingerprint join(Fingerprint first, Fingerprint second) const {
    const std::array<std::uint64_t, 3> words{first.low, second.low, std::uint64_t{first.high} << 32U | second.high};
    return of_long({reinterpret_cast<const char*>(words.data()), sizeof words});
  }

 private:
  [[nodiscard, gnu::always_inline]] Fingerprint hash(std::string_view text) const {
    const XXH128_hash_t bits = XXH3_128bits_withSecret(text.data(), text.size(), secret_.data(), secret_.size());
    return {bits.low64, static_cast<std::uint32_t>(bits.high64)};
  }
  /// Told that the text is short, the compiler inlines just that branch of the hash.
  [[nodiscard, gnu::flatten]] Fingerprint of_short(std::string_view text) const {
    if (text.size() > 16) __builtin_unreachable();
    return hash(text);
  }
  [[nodiscard]] Fingerprint of_long(std::string_view text) const;

  Secret secret_{};
};

}  // namespace weir::detail
