#pragma once

#include <cstdio>
#include <cstdlib>

#include "core/cpu.h"

#define REQUIRE(condition)                                                 \
  do {                                                                     \
    if (!(condition)) {                                                    \
      std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
      std::abort();                                                        \
    }                                                                      \
  } while (false)

// The result of `work`, which must be the same on the fast paths and the portable ones.
template <typename Work>
auto OnBothPaths(Work work) {
  static const tfrkit::Cpu detected = tfrkit::cpu;
  tfrkit::cpu = {};
  const auto portable = work();
  tfrkit::cpu = detected;
  REQUIRE(work() == portable);
  return portable;
}
