// Bytes as JSON strings.
#pragma once

#include "core/buffer.h"

namespace tfrkit {

// Appends UTF-8 in quotes. Controls, 7f to 9f too, are escaped; all else stays as it is.
void AppendJsonString(ByteView text, Buffer& out);

// Whether any of the eight bytes needs an escape or is not ASCII.
TFRKIT_INLINE bool HasSpecialByte(uint64_t word) {
  constexpr uint64_t kEach = 0x0101010101010101;
  // Among ASCII bytes, these set the top bit of a control, a quote, a backslash and 7f.
  const uint64_t marks = (word - 0x20 * kEach) | ((word ^ '"' * kEach) - kEach) |
                         ((word ^ '\\' * kEach) - kEach) | (word + kEach);
  return ((marks | word) & 0x80 * kEach) != 0;
}

// Whether the bytes can go between quotes as they are.
TFRKIT_INLINE bool IsPlainAscii(ByteView text) {
  const char* at = text.data();
  const size_t size = text.size();
  if (size >= 8) {
    for (size_t i = 0; i + 8 < size; i += 8) {
      if (HasSpecialByte(Load<uint64_t>(at + i))) return false;
    }
    return !HasSpecialByte(Load<uint64_t>(at + size - 8));
  }
  if (size >= 4) {
    return !HasSpecialByte(Load<uint32_t>(at) | uint64_t{Load<uint32_t>(at + size - 4)} << 32);
  }
  return size == 0 || !HasSpecialByte(0x2020202020000000 | Byte(at) | Byte(at + size / 2) << 8 |
                                      Byte(at + size - 1) << 16);
}

}  // namespace tfrkit
