#include "core/utf8.h"

namespace tfrkit {
namespace {

// The size of the character at `at`, whose first byte is not ASCII; 0 if it is invalid.
size_t CharacterSize(const char* at, size_t available) {
  const uint8_t lead = Byte(at);
  const size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || size > available) return 0;
  const uint8_t least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const uint8_t most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (Byte(at + 1) < least || Byte(at + 1) > most) return 0;
  for (size_t i = 2; i < size; ++i) {
    if ((Byte(at + i) & 0xc0) != 0x80) return 0;
  }
  return size;
}

}  // namespace

bool IsUtf8(ByteView bytes) {
  constexpr uint64_t kHighBits = 0x8080808080808080;
  for (const char* at = bytes.data(); at != End(bytes);) {
    const size_t left = End(bytes) - at;
    if (left >= 16 && ((Load<uint64_t>(at) | Load<uint64_t>(at + 8)) & kHighBits) == 0) {
      at += 16;
    } else if (Byte(at) < 0x80) {
      ++at;
    } else if (const size_t size = CharacterSize(at, left)) {
      at += size;
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace tfrkit
