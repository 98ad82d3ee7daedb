// The parser's shortcuts, for messages as writers lay them out. Each gives up on anything else,
// valid or not, and leaves it to the general path.
#pragma once

#include "core/values.h"

namespace tfrkit {

constexpr uint32_t kFirst = Tag(1, kDelimited);
constexpr uint32_t kSecond = Tag(2, kDelimited);
constexpr uint32_t kThird = Tag(3, kDelimited);

// Reads the length after the one-byte tag at `at`, and moves to the field's body.
TFRKIT_INLINE bool EnterField(const char*& at, const char* end, size_t& size) {
  size = Byte(at + 1);
  at += 2;
  if (TFRKIT_LIKELY(size < 0x80)) return size <= static_cast<size_t>(end - at);
  size &= 0x7f;
  for (int shift = 7; shift < 35 && at != end; shift += 7) {
    size |= size_t{Byte(at) & 0x7fu} << shift;
    if (Byte(at++) < 0x80) return size <= static_cast<size_t>(end - at);
  }
  return false;
}

TFRKIT_INLINE bool EnterField(uint32_t tag, const char*& at, const char* end, size_t& size) {
  return end - at >= 2 && Byte(at) == tag && EnterField(at, end, size);
}

TFRKIT_INLINE bool EnterLastField(uint32_t tag, const char*& at, const char* end) {
  size_t size;
  return EnterField(tag, at, end, size) && at + size == end;
}

// One list, which holds one packed run or nothing but values.
TFRKIT_INLINE bool UsualFeature(const char* at, const char* end, Values& values) {
  if (at == end) return values = {}, true;
  const uint32_t tag = Byte(at);
  if ((tag != kFirst && tag != kSecond && tag != kThird) || !EnterLastField(tag, at, end)) {
    return false;
  }
  values.kind = static_cast<Kind>(tag >> 3);
  if (tag == kFirst) {
    values.data = Between(at, end);
    for (size_t size; at != end; at += size) {
      if (!EnterField(kFirst, at, end, size)) return false;
    }
    return true;
  }
  if (at != end && !EnterLastField(kFirst, at, end)) return false;
  values.data = Between(at, end);
  return tag == kThird || values.data.size() % sizeof(float) == 0;
}

// A key and then a value.
TFRKIT_INLINE bool UsualEntry(ByteView entry, ByteView& name, ByteView& value) {
  const char* at = entry.data();
  size_t size;
  if (!EnterField(kFirst, at, End(entry), size)) return false;
  name = {at, size};
  at += size;
  if (!EnterLastField(kSecond, at, End(entry))) return false;
  value = Between(at, End(entry));
  return true;
}

}  // namespace tfrkit
