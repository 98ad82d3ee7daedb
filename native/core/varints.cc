#include "core/varints.h"

namespace tfrkit {
namespace {

#if defined(__x86_64__)

struct Widener {
  int64_t* out;

  TFRKIT_INLINE void Value(int64_t value) { *out++ = value; }
  TFRKIT_AVX2 TFRKIT_INLINE void Bytes(const char* at) {
    for (int i = 0; i < 16; i += 4, out += 4) {
      const __m256i wide = _mm256_cvtepu8_epi64(_mm_cvtsi32_si128(Load<int32_t>(at + i)));
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), wide);
    }
  }
};

TFRKIT_AVX2 int64_t* DecodeAvx2(ByteView packed, int64_t* out) {
  Widener sink{out};
  WalkVarints(packed, sink);
  return sink.out;
}

// Counts the bytes that end a number, and looks for ten in a row that do not.
TFRKIT_AVX2 size_t CountAvx2(ByteView packed) {
  size_t count = packed.size();
  uint64_t recent = 0, too_long = 0;
  const auto take = [&](uint64_t unfinished) {
    count -= __builtin_popcountll(unfinished);
    recent = recent >> 32 | unfinished << 32;
    const uint64_t two = recent & recent >> 1, four = two & two >> 2;
    too_long |= four & four >> 4 & two >> 8;
  };
  const char* at = packed.data();
  for (; End(packed) - at >= 32; at += 32) take(uint32_t(_mm256_movemask_epi8(LoadVector(at))));
  const uint64_t last = uint32_t(_mm256_movemask_epi8(LoadVector(End(packed) - 32)));
  take(last >> (32 - (End(packed) - at)));
  if (too_long != 0) Malformed("a number has too many bytes");
  if (last >> 31) Malformed("it ends within a number");
  return count;
}

#endif

}  // namespace

size_t CountLongRun(ByteView packed) {
#if defined(__x86_64__)
  if (cpu.avx2) return CountAvx2(packed);
#endif
  size_t count = 0;
  ForEachVarint(packed, [&](int64_t) { ++count; });
  return count;
}

int64_t* DecodeLongRun(ByteView packed, int64_t* out) {
#if defined(__x86_64__)
  if (cpu.avx2) return DecodeAvx2(packed, out);
#endif
  ForEachVarint(packed, [&](int64_t value) { *out++ = value; });
  return out;
}

}  // namespace tfrkit
