// Which processor-specific paths may run. Each stands beside a portable one.
#pragma once

// TFRKIT_VECTORS marks a function that may run only if `cpu.vectors`.
#if defined(__x86_64__)
#include <immintrin.h>
#define TFRKIT_VECTORS __attribute__((target("avx2,bmi,bmi2,popcnt")))
#elif defined(__aarch64__)
#include <arm_neon.h>
#define TFRKIT_VECTORS
#endif

namespace tfrkit {

struct Cpu {
  bool crc = false;      // CRC32C and carry-less multiplication.
  bool vectors = false;  // AVX2 or NEON.
};

extern Cpu cpu;

// For tests that compare the paths. No other thread may be in the core meanwhile.
void UsePortablePaths(bool portable);

}  // namespace tfrkit
