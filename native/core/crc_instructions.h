// The processor's CRC32C instructions, under one set of names. `StepN` takes N bytes into a state,
// and `Multiply` gives the carry-less product of two 32-bit numbers.
#pragma once

#include <cstdint>

#include "core/cpu.h"

namespace tfrkit {

// TFRKIT_CRC marks a function that may run only if `cpu.crc`.
#if defined(__x86_64__)

#define TFRKIT_CRC __attribute__((target("sse4.2,crc32,pclmul")))

TFRKIT_CRC inline uint64_t Step8(uint64_t state, uint64_t in) { return _mm_crc32_u64(state, in); }
TFRKIT_CRC inline uint32_t Step4(uint32_t state, uint32_t in) { return _mm_crc32_u32(state, in); }
TFRKIT_CRC inline uint32_t Step2(uint32_t state, uint16_t in) { return _mm_crc32_u16(state, in); }
TFRKIT_CRC inline uint32_t Step1(uint32_t state, uint8_t in) { return _mm_crc32_u8(state, in); }

TFRKIT_CRC inline uint64_t Multiply(uint64_t a, uint64_t b) {
  return _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(a), _mm_cvtsi64_si128(b), 0));
}

#elif defined(__aarch64__)

// In assembly, because compilers differ on how one function may use an extension. It is volatile
// so that it cannot move ahead of the test of `cpu.crc`.
#define TFRKIT_CRC

inline uint64_t Step8(uint64_t state, uint64_t in) {
  asm volatile(".arch_extension crc\ncrc32cx %w0, %w0, %x1" : "+r"(state) : "r"(in));
  return state;
}

inline uint32_t Step4(uint32_t state, uint32_t in) {
  asm volatile(".arch_extension crc\ncrc32cw %w0, %w0, %w1" : "+r"(state) : "r"(in));
  return state;
}

inline uint32_t Step2(uint32_t state, uint16_t in) {
  asm volatile(".arch_extension crc\ncrc32ch %w0, %w0, %w1" : "+r"(state) : "r"(in));
  return state;
}

inline uint32_t Step1(uint32_t state, uint8_t in) {
  asm volatile(".arch_extension crc\ncrc32cb %w0, %w0, %w1" : "+r"(state) : "r"(in));
  return state;
}

inline uint64_t Multiply(uint64_t a, uint64_t b) {
  uint64x2_t product;
  asm volatile(".arch_extension aes\npmull %0.1q, %1.1d, %2.1d"
               : "=w"(product)
               : "w"(vcreate_u64(a)), "w"(vcreate_u64(b)));
  return vgetq_lane_u64(product, 0);
}

#endif

}  // namespace tfrkit
