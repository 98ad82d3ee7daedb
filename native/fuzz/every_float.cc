// Holds our text for floats equal to the standard library's shortest, and checks that the exact
// form survives being read as a double. Usage: every_float [STRIDE]; 1 tries them all.
#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "core/json_values.h"

int main(int count, char** arguments) {
  using namespace tfrkit;
  const uint32_t stride = count > 1 ? std::atoi(arguments[1]) : 1;
  size_t wrong = 0;
  Buffer exact;
  for (uint32_t bits = 0; bits < 0x7f800000; bits += stride) {
    const ByteView packed(reinterpret_cast<const char*>(&bits), sizeof bits);
    const auto value = Load<float>(packed.data());
    char ours[kMaxFloatText + kNumberSlack], theirs[32];
    const char* our_end = PutFloat(ours, bits);
    const char* their_end =
        std::to_chars(theirs, std::end(theirs), value, std::chars_format::scientific).ptr;
    exact.Clear();
    AppendExactFloats(packed, exact);
    double our_value = 0, their_value = 1, exact_value = 0;
    std::from_chars(ours, our_end, our_value);
    std::from_chars(theirs, their_end, their_value);
    std::from_chars(exact.data(), End(exact.view()), exact_value);
    if (our_value != their_value || static_cast<float>(exact_value) != value) {
      std::printf("%08x: %.*s\n", bits, static_cast<int>(our_end - ours), ours);
      if (++wrong == 20) break;
    }
  }
  return wrong != 0;
}
