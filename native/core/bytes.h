// Borrowed bytes, and unaligned little-endian access to them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "only little-endian targets are supported");

#define TFRKIT_INLINE inline __attribute__((always_inline))
#define TFRKIT_LIKELY(condition) __builtin_expect(!!(condition), 1)

namespace tfrkit {

using ByteView = std::string_view;

template <typename T>
TFRKIT_INLINE T Load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
TFRKIT_INLINE void Store(char* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

TFRKIT_INLINE uint8_t Byte(const char* from) { return static_cast<uint8_t>(*from); }

TFRKIT_INLINE ByteView Between(const char* begin, const char* end) {
  return {begin, static_cast<size_t>(end - begin)};
}

TFRKIT_INLINE const char* End(ByteView bytes) { return bytes.data() + bytes.size(); }

// Most that are compared are short, and worth no call to memcmp.
TFRKIT_INLINE bool SameBytes(ByteView a, ByteView b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  if (size > 24) return std::memcmp(a.data(), b.data(), size) == 0;
  const auto same_words = [&](auto word) {
    using Word = decltype(word);
    const auto differs = [&](size_t at) { return Load<Word>(&a[at]) ^ Load<Word>(&b[at]); };
    return (differs(0) | differs((size - sizeof word) / 2) | differs(size - sizeof word)) == 0;
  };
  if (size >= 8) return same_words(uint64_t{});
  if (size >= 4) return same_words(uint32_t{});
  return size == 0 || same_words(uint8_t{});
}

// Copies `bytes` and returns the end of the copy. Most are short, and worth no call to memcpy.
TFRKIT_INLINE char* Put(char* out, ByteView bytes) {
  const char* from = bytes.data();
  const size_t size = bytes.size();
  if (size > 32) {
    std::memcpy(out, from, size);
  } else if (size >= 16) {
    std::memcpy(out, from, 16);
    std::memcpy(out + size - 16, from + size - 16, 16);
  } else if (size >= 8) {
    std::memcpy(out, from, 8);
    std::memcpy(out + size - 8, from + size - 8, 8);
  } else if (size >= 4) {
    std::memcpy(out, from, 4);
    std::memcpy(out + size - 4, from + size - 4, 4);
  } else if (size > 0) {
    out[0] = from[0];
    out[size / 2] = from[size / 2];
    out[size - 1] = from[size - 1];
  }
  return out + size;
}

}  // namespace tfrkit
