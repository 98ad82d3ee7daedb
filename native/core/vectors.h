// What the paths for runs of varints need of AVX2 or NEON, under one set of names.
#pragma once

#include "core/bytes.h"
#include "core/cpu.h"

namespace tfrkit {

#if defined(TFRKIT_VECTORS)

// The top bit of each of 32 bytes, the first byte's lowest.
TFRKIT_VECTORS TFRKIT_INLINE uint32_t TopBits(const char* at);

// Whether each of 16 bytes is below 128.
TFRKIT_VECTORS TFRKIT_INLINE bool HasNoTopBit(const char* at);

// Keeps the low `size` bytes, and all of them for a size from 8 to 31.
TFRKIT_VECTORS TFRKIT_INLINE uint64_t LowBytes(uint64_t word, uint32_t size);

// Writes each of 16 bytes as an int64.
TFRKIT_VECTORS TFRKIT_INLINE void WidenBytes(const char* at, int64_t* out);

// If each of 16 bytes, all below 128, is below 10, writes it as a digit and a comma.
TFRKIT_VECTORS TFRKIT_INLINE bool PutIfDigits(const char* at, char* out);

#endif

#if defined(__x86_64__)

TFRKIT_VECTORS uint32_t TopBits(const char* at) {
  return _mm256_movemask_epi8(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(at)));
}

TFRKIT_VECTORS bool HasNoTopBit(const char* at) {
  return _mm_movemask_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(at))) == 0;
}

TFRKIT_VECTORS uint64_t LowBytes(uint64_t word, uint32_t size) { return _bzhi_u64(word, 8 * size); }

TFRKIT_VECTORS void WidenBytes(const char* at, int64_t* out) {
  for (int i = 0; i < 16; i += 4) {
    const __m256i wide = _mm256_cvtepu8_epi64(_mm_cvtsi32_si128(Load<int32_t>(at + i)));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + i), wide);
  }
}

TFRKIT_VECTORS bool PutIfDigits(const char* at, char* out) {
  const __m128i values = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
  if (_mm_movemask_epi8(_mm_cmpgt_epi8(values, _mm_set1_epi8(9))) != 0) return false;
  const __m256i text = _mm256_cvtepu8_epi16(values) | _mm256_set1_epi16(',' << 8 | '0');
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), text);
  return true;
}

#elif defined(__aarch64__)

uint32_t TopBits(const char* at) {
  // Each byte becomes its bit's weight, and three rounds of pairs add up each eight.
  const uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
  uint8x16_t sums = vpaddq_u8(vcltzq_s8(Load<int8x16_t>(at)) & weights,
                              vcltzq_s8(Load<int8x16_t>(at + 16)) & weights);
  sums = vpaddq_u8(sums, sums);
  return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}

bool HasNoTopBit(const char* at) { return vmaxvq_u8(Load<uint8x16_t>(at)) < 0x80; }

uint64_t LowBytes(uint64_t word, uint32_t size) {
  return size < 8 ? word & ~(~uint64_t{0} << 8 * size) : word;
}

void WidenBytes(const char* at, int64_t* out) {
  for (int i = 0; i < 16; i += 8) {
    const int16x8_t eight = vreinterpretq_s16_u16(vmovl_u8(Load<uint8x8_t>(at + i)));
    const int32x4_t low = vmovl_s16(vget_low_s16(eight)), high = vmovl_high_s16(eight);
    vst1q_s64(out + i, vmovl_s32(vget_low_s32(low)));
    vst1q_s64(out + i + 2, vmovl_high_s32(low));
    vst1q_s64(out + i + 4, vmovl_s32(vget_low_s32(high)));
    vst1q_s64(out + i + 6, vmovl_high_s32(high));
  }
}

bool PutIfDigits(const char* at, char* out) {
  const auto values = Load<uint8x16_t>(at);
  if (vmaxvq_u8(values) > 9) return false;
  const uint8x16x2_t text = {{values | vdupq_n_u8('0'), vdupq_n_u8(',')}};
  vst2q_u8(reinterpret_cast<uint8_t*>(out), text);
  return true;
}

#endif

}  // namespace tfrkit
