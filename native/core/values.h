// One feature's values, in the one form that the parser gives and every consumer takes.
#pragma once

#include "core/varints.h"

namespace tfrkit {

// Numbered as Feature's fields are.
enum class Kind : uint8_t { kNone, kBytes, kFloat, kInt64 };

constexpr const char* kKindNames[] = {"no kind", "bytes", "float", "int64"};

inline const char* KindName(Kind kind) { return kKindNames[static_cast<int>(kind)]; }

// Borrows `data`, which holds
//   int64: packed varints, not yet checked;
//   float: packed floats;
//   bytes: for each value the byte 0x0a, a varint length and that many bytes, all checked.
struct Values {
  ByteView data;
  Kind kind = Kind::kNone;
};

template <typename Visit>
TFRKIT_INLINE void ForEachBytes(ByteView data, Visit visit) {
  for (const char* at = data.data(); at != End(data);) {
    size_t size = Byte(at + 1);
    at += 2;
    if (size >= 0x80) {
      size &= 0x7f;
      for (int shift = 7; Byte(at - 1) >= 0x80; shift += 7) {
        size |= size_t{Byte(at++) & 0x7fu} << shift;
      }
    }
    visit(ByteView(at, size));
    at += size;
  }
}

TFRKIT_INLINE void AppendBytesValue(ByteView value, Buffer& data) {
  data.Commit(Put(PutFieldHeader(data.Room(FieldSize(value.size())), 1, value.size()), value));
}

// Needs room for kMaxVarintBytes.
TFRKIT_INLINE char* PutInt64Value(char* out, uint64_t bits) {
  if (bits >> 28 != 0) return PutVarint(out, bits);
  // Without a branch on the size, which token ids would make unpredictable.
  const uint32_t groups =
      (bits & 0x7f) | (bits << 1 & 0x7f00) | (bits << 2 & 0x7f0000) | (bits << 3 & 0x7f000000);
  const int last = (31 - __builtin_clz(groups | 1)) & 24;
  Store<uint32_t>(out, groups | (0x808080 & ((1u << last) - 1)));
  return out + last / 8 + 1;
}

TFRKIT_INLINE void AppendInt64Value(int64_t value, Buffer& data) {
  data.Commit(PutInt64Value(data.Room(kMaxVarintBytes), value));
}

// Also completes the check of an int64 list.
TFRKIT_INLINE size_t Count(Values values) {
  if (values.kind == Kind::kInt64) return CountVarints(values.data);
  if (values.kind == Kind::kFloat) return values.data.size() / sizeof(float);
  size_t count = 0;
  ForEachBytes(values.data, [&](ByteView) { ++count; });
  return count;
}

inline std::string FeatureLabel(ByteView name, bool is_list) {
  return (is_list ? "feature list '" : "feature '") + std::string(name) + "'";
}

}  // namespace tfrkit
