// Integers as decimal text. Each writer may scribble up to kNumberSlack bytes past its result.
#pragma once

#include "core/bytes.h"

namespace tfrkit {

constexpr size_t kNumberSlack = 32;
constexpr uint64_t kZeroCharacters = 0x3030303030303030;

// The digits of a value below 10^8, as numbers, the first in the lowest byte. Each step splits
// every lane in two with one multiplication.
TFRKIT_INLINE uint64_t EightDigits(uint32_t value) {
  const uint64_t fours = value / 10000 | uint64_t{value % 10000} << 32;
  const uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
  const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
  return tens | (twos - 10 * tens) << 8;
}

TFRKIT_INLINE char* PutBelow1e8(char* out, uint32_t value) {
  const uint64_t digits = EightDigits(value);
  const int leading_zeros = __builtin_ctzll(digits | uint64_t{1} << 56) / 8;
  Store(out, (digits | kZeroCharacters) >> 8 * leading_zeros);
  return out + 8 - leading_zeros;
}

TFRKIT_INLINE char* PutInt64(char* out, int64_t value) {
  constexpr uint64_t k1e8 = 100'000'000;
  uint64_t size = value;
  if (TFRKIT_LIKELY(size < k1e8)) return PutBelow1e8(out, size);
  if (value < 0) {
    *out++ = '-';
    size = -size;
    if (size < k1e8) return PutBelow1e8(out, size);
  }
  const uint64_t upper = size / k1e8;
  if (upper < k1e8) {
    out = PutBelow1e8(out, upper);
  } else {
    out = PutBelow1e8(out, upper / k1e8);
    Store(out, EightDigits(upper % k1e8) | kZeroCharacters);
    out += 8;
  }
  Store(out, EightDigits(size % k1e8) | kZeroCharacters);
  return out + 8;
}

}  // namespace tfrkit
