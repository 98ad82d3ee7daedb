// Packed runs of varints, many at a time. All throw WrongType at a run that is malformed.
#pragma once

#include "core/cpu.h"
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

#if defined(__x86_64__)

TFRKIT_AVX2 TFRKIT_INLINE __m256i LoadVector(const char* at) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at));
}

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
TFRKIT_AVX2 TFRKIT_INLINE void WalkVarints(ByteView packed, Sink& sink) {
  const char* at = packed.data();
  while (End(packed) - at >= 40) {
    uint32_t ends = ~_mm256_movemask_epi8(LoadVector(at));
    if ((ends & 0xffff) == 0xffff) {
      sink.Bytes(at);
      at += 16;
      continue;
    }
    if (ends == 0) break;
    uint32_t start = 0;
    do {
      const uint32_t stop = _tzcnt_u32(ends) + 1, size = stop - start;
      const uint64_t word = _bzhi_u64(Load<uint64_t>(at + start), 8 * size);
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
      ends = _blsr_u32(ends);
    } while (ends != 0);
    at += start;
  }
  for (; End(packed) - at >= 16; at += 16) {
    if (_mm_movemask_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(at))) != 0) break;
    sink.Bytes(at);
  }
  for (WireReader reader(Between(at, End(packed))); !reader.done();) sink.Value(reader.Varint());
}

#endif

}  // namespace tfrkit
