#include "core/varints.h"

namespace tfrkit {
namespace {

#if defined(TFRKIT_VECTORS)

struct Widener {
  int64_t* out;

  TFRKIT_INLINE void Value(int64_t value) { *out++ = value; }
  TFRKIT_VECTORS TFRKIT_INLINE void Bytes(const char* at) {
    WidenBytes(at, out);
    out += 16;
  }
};

TFRKIT_VECTORS int64_t* DecodeWithVectors(ByteView packed, int64_t* out) {
  Widener sink{out};
  WalkVarints(packed, sink);
  return sink.out;
}

// Counts the bytes that end a number, and looks for ten in a row that do not.
TFRKIT_VECTORS size_t CountWithVectors(ByteView packed) {
  size_t count = packed.size();
  uint64_t recent = 0, too_long = 0;
  const auto take = [&](uint64_t unfinished) {
    count -= __builtin_popcountll(unfinished);
    recent = recent >> 32 | unfinished << 32;
    const uint64_t two = recent & recent >> 1, four = two & two >> 2;
    too_long |= four & four >> 4 & two >> 8;
  };
  const char* at = packed.data();
  for (; End(packed) - at >= 32; at += 32) take(TopBits(at));
  const uint64_t last = TopBits(End(packed) - 32);
  take(last >> (32 - (End(packed) - at)));
  if (too_long != 0) Malformed("a number has too many bytes");
  if (last >> 31) Malformed("it ends within a number");
  return count;
}

#endif

}  // namespace

size_t CountLongRun(ByteView packed) {
#if defined(TFRKIT_VECTORS)
  if (cpu.vectors) return CountWithVectors(packed);
#endif
  size_t count = 0;
  ForEachVarint(packed, [&](int64_t) { ++count; });
  return count;
}

int64_t* DecodeLongRun(ByteView packed, int64_t* out) {
#if defined(TFRKIT_VECTORS)
  if (cpu.vectors) return DecodeWithVectors(packed, out);
#endif
  ForEachVarint(packed, [&](int64_t value) { *out++ = value; });
  return out;
}

}  // namespace tfrkit
