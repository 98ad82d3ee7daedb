#include "core/cpu.h"

#if defined(__aarch64__) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace tfrkit {
namespace {

Cpu Detect() {
  Cpu found;
#if defined(__x86_64__)
  __builtin_cpu_init();
  found.crc = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("pclmul");
  found.vectors = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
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
