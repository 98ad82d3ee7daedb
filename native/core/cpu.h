// Which processor-specific paths may run. Each stands beside a portable one.
#pragma once

#if defined(__x86_64__)
#include <immintrin.h>
#define TFRKIT_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#endif

namespace tfrkit {

struct Cpu {
  bool crc = false;
  bool avx2 = false;
};

extern Cpu cpu;

// For tests that compare the paths. No other thread may be in the core meanwhile.
void UsePortablePaths(bool portable);

}  // namespace tfrkit
