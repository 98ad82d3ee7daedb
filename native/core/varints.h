// Packed runs of varints, many at a time. All throw WrongType at a run that is malformed.
#pragma once

#include "core/vectors.h"
#include "core/wire.h"

namespace tfrkit {

size_t CountLongRun(ByteView packed);
int64_t* DecodeLongRun(ByteView packed, int64_t* out);

// Runs shorter than this are not worth a call.
constexpr size_t kLongRunBytes = 40;

template <typename Visit>
TFRKIT_INLINE void ForEachVarint(ByteView packed, Visit visit) {
  for (WireReader reader(packed); !reader.done();) visit(static_cast<int64_t>(reader.Varint()));
}

TFRKIT_INLINE size_t CountVarints(ByteView packed) {
  if (packed.size() >= kLongRunBytes) return CountLongRun(packed);
  size_t count = 0;
  ForEachVarint(packed, [&](int64_t) { ++count; });
  return count;
}

// Writes exactly as many values as the run holds, and returns their end.
TFRKIT_INLINE int64_t* DecodeVarints(ByteView packed, int64_t* out) {
  if (packed.size() >= kLongRunBytes) return DecodeLongRun(packed, out);
  ForEachVarint(packed, [&](int64_t value) { *out++ = value; });
  return out;
}

#if defined(TFRKIT_VECTORS)

// Joins the seven-bit groups in the low bytes of `word`.
TFRKIT_INLINE uint64_t JoinGroups(uint64_t word) {
  word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
  word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
  return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
}

// The same walk as ForEachVarint. `sink.Bytes(at)` takes 16 values of one byte each, and
// `sink.Value(value)` takes one. Finding 32 bytes' boundaries at once leaves no value waiting
// for the one before it.
template <typename Sink>
TFRKIT_VECTORS TFRKIT_INLINE void WalkVarints(ByteView packed, Sink& sink) {
  const char* at = packed.data();
  while (End(packed) - at >= 40) {
    uint32_t ends = ~TopBits(at);
    if ((ends & 0xffff) == 0xffff) {
      sink.Bytes(at);
      at += 16;
      continue;
    }
    if (ends == 0) break;
    uint32_t start = 0;
    do {
      const uint32_t stop = __builtin_ctz(ends) + 1, size = stop - start;
      const uint64_t word = LowBytes(Load<uint64_t>(at + start), size);
      if (TFRKIT_LIKELY(size <= 3)) {
        sink.Value((word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000));
      } else if (size <= 8) {
        sink.Value(JoinGroups(word));
      } else {
        if (size > kMaxVarintBytes) Malformed("a number has too many bytes");
        const uint64_t top = size == kMaxVarintBytes ? Byte(at + start + 9) : 0;
        sink.Value(JoinGroups(word) | uint64_t{Byte(at + start + 8) & 0x7fu} << 56 | top << 63);
      }
      start = stop;
      ends &= ends - 1;
    } while (ends != 0);
    at += start;
  }
  for (; End(packed) - at >= 16 && HasNoTopBit(at); at += 16) sink.Bytes(at);
  for (WireReader reader(Between(at, End(packed))); !reader.done();) sink.Value(reader.Varint());
}

#endif

}  // namespace tfrkit
