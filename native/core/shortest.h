// The shortest decimal that reads back as the same float, by Giulietti's Schubfach method.
#pragma once

#include <algorithm>
#include <array>

#include "core/digits.h"

namespace tfrkit {

constexpr size_t kMaxFloatText = 15;  // -1.23456789E-10

// digits * 10^exponent. The digits may end in zeros.
struct Decimal {
  uint32_t digits;
  int exponent;
};

namespace shortest {

constexpr int kLeastPower = -31;
constexpr int kMostPower = 45;

// The first 64 bits of each power of ten, rounded up. They are those of the power of five.
inline constexpr auto kPowers = [] {
  std::array<uint64_t, kMostPower - kLeastPower + 1> table{};
  __uint128_t five = 1;
  for (int power = 0; power <= kMostPower; ++power, five *= 5) {
    __uint128_t top = five;
    while (top >> 127 == 0) top <<= 1;
    table[power - kLeastPower] = uint64_t(top >> 64) + (uint64_t(top) != 0);
    if (power == 0 || -power < kLeastPower) continue;
    uint64_t quotient = 0;
    for (__uint128_t rest = 1; quotient >> 63 == 0;) {
      rest <<= 1;
      quotient = quotient << 1 | (rest >= five);
      if (rest >= five) rest -= five;
    }
    table[-power - kLeastPower] = quotient + 1;
  }
  return table;
}();

inline constexpr uint32_t kTens[] = {1,       10,        100,        1'000,       10'000,
                                     100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000};

// The product's whole part, made odd if a fraction was dropped.
TFRKIT_INLINE uint32_t Scale(uint64_t power, uint32_t value) {
  const uint64_t product = __uint128_t{power} * value >> 32;
  return uint32_t(product >> 32) | (uint32_t(product) > 1);
}

}  // namespace shortest

// `bits` are those of a finite float above zero.
TFRKIT_INLINE Decimal ShortestDecimal(uint32_t bits) {
  using namespace shortest;
  const uint32_t fraction = bits & 0x7fffff, biased = bits >> 23;
  const uint32_t mantissa = biased ? fraction | 0x800000 : fraction;
  const int binary = static_cast<int>(std::max(biased, 1u)) - 150;
  const bool lopsided = fraction == 0 && biased > 1;
  // The constants are log10(2), log10(4/3) and log2(10) in fixed point.
  const int exponent = (binary * 1262611 - (lopsided ? 524031 : 0)) >> 22;
  const int shift = binary + (-exponent * 1741647 >> 19) + 1;
  const uint64_t power = kPowers[-exponent - kLeastPower];

  // In quarters of 10^exponent: the float, and the range that rounds to it.
  const uint32_t odd = mantissa & 1;
  const uint32_t value = Scale(power, 4 * mantissa << shift);
  const uint32_t least = Scale(power, (4 * mantissa - 2 + lopsided) << shift) + odd;
  const uint32_t most = Scale(power, (4 * mantissa + 2) << shift) - odd;

  // The range holds at most one multiple of ten, and at least one whole number. Which it is
  // cannot be predicted, so both are worked out and no branch is taken.
  const uint32_t round = most / 40 * 10;
  const uint32_t floor = value / 4;
  const uint32_t is_nearer_above = (value & 3) + (floor & 1) > 2;
  const uint32_t nearest =
      floor + ((4 * floor < least) | (is_nearer_above & (4 * floor + 4 <= most)));
  const uint32_t use_round = -uint32_t{4 * round >= least};
  return {(round & use_round) | (nearest & ~use_round), exponent};
}

// Writes a finite float as Java does: 0.0, 60.0, 0.001, 1.0E-4, 1.6777216E7.
TFRKIT_INLINE char* PutFloat(char* out, uint32_t bits) {
  using shortest::kTens;
  *out = '-';
  out += bits >> 31;
  bits &= 0x7fffffff;
  if (bits == 0) return Put(out, "0.0");
  const Decimal decimal = ShortestDecimal(bits);
  int count = (32 - __builtin_clz(decimal.digits)) * 1233 >> 12;
  count += decimal.digits >= kTens[count];
  const uint32_t nine = decimal.digits * kTens[9 - count];
  const char first = static_cast<char>('0' + nine / kTens[8]);
  const uint64_t rest = EightDigits(nine % kTens[8]), text = rest | kZeroCharacters;
  const int significant = rest == 0 ? 1 : 9 - __builtin_clzll(rest) / 8;
  const int whole = count + decimal.exponent;  // Digits before the point.

  if (whole >= -2 && whole <= 0) {
    std::memcpy(out, "0.00", 4);
    out += 2 - whole;
    *out = first;
    Store(out + 1, text);
    return out + significant;
  }
  const bool is_plain = whole >= 1 && whole <= 7;
  const int point = is_plain ? whole : 1;
  *out = first;
  Store(out + 1, text);
  out[point] = '.';
  Store(out + point + 1, text >> 8 * (point - 1));
  out += std::max(significant, point + 1) + 1;
  if (TFRKIT_LIKELY(is_plain)) return out;
  *out = 'E';
  return PutInt64(out + 1, whole - 1);
}

}  // namespace tfrkit
