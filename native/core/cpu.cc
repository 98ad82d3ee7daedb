#include "core/cpu.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace tfrkit {
namespace {

Cpu Detect() {
  Cpu found;
#if defined(__x86_64__)
  // Not __builtin_cpu_supports, which finds nothing in what Zig links.
  unsigned a, b, basic, extended, c, d;
  __cpuid(1, a, b, basic, d);
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  found.crc = has(basic, bit_SSE4_2 | bit_PCLMUL);
  if (has(basic, bit_OSXSAVE | bit_POPCNT) && __get_cpuid_count(7, 0, &a, &extended, &c, &d)) {
    constexpr unsigned kSystemSavesVectors = 0b110;
    asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    found.vectors = has(a, kSystemSavesVectors) && has(extended, bit_AVX2 | bit_BMI | bit_BMI2);
  }
#elif defined(__aarch64__) && defined(__linux__)
  const auto features = getauxval(AT_HWCAP);
  found.crc = (features & HWCAP_CRC32) && (features & HWCAP_PMULL);
  found.vectors = true;
#elif defined(__aarch64__) && defined(__APPLE__)
  found.crc = found.vectors = true;
#endif
  return found;
}

}  // namespace

Cpu cpu = Detect();

void UsePortablePaths(bool portable) { cpu = portable ? Cpu{} : Detect(); }

}  // namespace tfrkit
