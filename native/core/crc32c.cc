#include "core/crc32c.h"

#include <algorithm>
#include <array>

#include "core/crc_instructions.h"

namespace tfrkit {
namespace {

// Polynomials are bit-reversed: the top bit is x^0.
constexpr uint32_t kPolynomial = 0x82f63b78;
constexpr uint32_t kMaskOffset = 0xa282ead8;

constexpr uint32_t TimesX(uint32_t value, int power) {
  for (; power > 0; --power) value = value >> 1 ^ (value & 1 ? kPolynomial : 0);
  return value;
}

uint32_t Mask(uint32_t state) { return (~state >> 15 | ~state << 17) + kMaskOffset; }

// kByteEffect[n][b] is what byte b does to the state when n more bytes follow it.
constexpr auto kByteEffect = [] {
  std::array<std::array<uint32_t, 256>, 8> table{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t effect = byte;
    for (auto& row : table) row[byte] = effect = TimesX(effect, 8);
  }
  return table;
}();

uint32_t ExtendPortable(uint32_t state, const char* at, size_t size) {
  for (; size >= 8; at += 8, size -= 8) {
    const uint64_t word = Load<uint64_t>(at) ^ state;
    state = 0;
    for (int i = 0; i < 8; ++i) state ^= kByteEffect[7 - i][word >> 8 * i & 0xff];
  }
  for (; size > 0; ++at, --size) state = state >> 8 ^ kByteEffect[0][(state ^ Byte(at)) & 0xff];
  return state;
}

#if defined(TFRKIT_CRC)

constexpr size_t kLaneWords = 512;

// kSkip[n] carries a state over n words. It is x^(64n - 33), because the multiplication adds one
// power and the instruction that reduces the product adds 32.
constexpr auto kSkip = [] {
  std::array<uint32_t, 2 * kLaneWords + 1> table{0, 1};
  for (size_t n = 2; n < table.size(); ++n) table[n] = TimesX(table[n - 1], 64);
  return table;
}();

TFRKIT_CRC inline uint64_t Carry(uint64_t state, size_t words) {
  return Multiply(state, kSkip[words]);
}

TFRKIT_CRC uint32_t ExtendHardware(uint32_t start, const char* at, size_t size) {
  uint64_t state = start;
  if (size >= 96) {
    // What the lanes would leave over goes first, without a branch on a size that varies. Zeros
    // before the first bytes change nothing once the state is mixed into those.
    const size_t odd = size % 8, spare_words = size / 8 % 3;
    state = Step8(0, (Load<uint64_t>(at) ^ state) << (63 - 8 * odd) << 1) ^ state >> 8 * odd;
    const uint64_t one = Step8(state, Load<uint64_t>(at + odd));
    const uint64_t states[] = {state, one, Step8(one, Load<uint64_t>(at + odd + 8))};
    state = states[spare_words];
    at += odd + 8 * spare_words;
    size -= odd + 8 * spare_words;
  }
  // The instruction takes three cycles and can start every cycle, so three lanes run at once.
  while (size >= 72) {
    const size_t words = std::min(size / 24, kLaneWords), lane = 8 * words;
    uint64_t second = 0, third = 0;
    for (const char* stop = at + lane; at != stop; at += 8) {
      state = Step8(state, Load<uint64_t>(at));
      second = Step8(second, Load<uint64_t>(at + lane));
      third = Step8(third, Load<uint64_t>(at + 2 * lane));
    }
    state = Step8(0, Carry(state, 2 * words) ^ Carry(second, words)) ^ third;
    at += 2 * lane;
    size -= 3 * lane;
  }
  for (; size >= 8; at += 8, size -= 8) state = Step8(state, Load<uint64_t>(at));
  if (size & 4) state = Step4(state, Load<uint32_t>(at));
  if (size & 2) state = Step2(state, Load<uint16_t>(at + (size & 4)));
  if (size & 1) state = Step1(state, Byte(at + (size & 6)));
  return state;
}

TFRKIT_CRC uint32_t WordHardware(uint64_t word) { return Step8(~0u, word); }

#endif

}  // namespace

uint32_t MaskedCrc(ByteView bytes) {
#if defined(TFRKIT_CRC)
  if (cpu.crc) return Mask(ExtendHardware(~0u, bytes.data(), bytes.size()));
#endif
  return Mask(ExtendPortable(~0u, bytes.data(), bytes.size()));
}

uint32_t MaskedCrcOfLength(uint64_t length) {
#if defined(TFRKIT_CRC)
  if (cpu.crc) return Mask(WordHardware(length));
#endif
  return MaskedCrc({reinterpret_cast<const char*>(&length), sizeof length});
}

uint32_t LengthForMaskedCrc(uint32_t masked) {
  const uint32_t rotated = masked - kMaskOffset;
  uint32_t state = ~(rotated << 15 | rotated >> 17);
  for (int bit = 0; bit < 64; ++bit) {
    state = state >> 31 ? (state ^ kPolynomial) << 1 | 1 : state << 1;
  }
  return ~state;
}

}  // namespace tfrkit
