#include "core/json_text.h"

namespace tfrkit {
namespace {

char* PutEscape(char* out, uint8_t code) {
  constexpr ByteView kShort = "\"\\\b\f\n\r\t", kLetters = "\"\\bfnrt", kHex = "0123456789abcdef";
  *out++ = '\\';
  if (const size_t index = kShort.find(static_cast<char>(code)); index != ByteView::npos) {
    *out++ = kLetters[index];
    return out;
  }
  out = Put(out, "u00");
  *out++ = kHex[code >> 4];
  *out++ = kHex[code & 15];
  return out;
}

}  // namespace

void AppendJsonString(ByteView text, Buffer& out) {
  out.Push('"');
  for (const char* at = text.data(); at != End(text);) {
    char* to = out.Room(8);
    const uint8_t byte = Byte(at);
    if (End(text) - at >= 8 && !HasSpecialByte(Load<uint64_t>(at))) {
      to = Put(to, {at, 8});
      at += 8;
    } else if (byte < 0x20 || byte == '"' || byte == '\\' || byte == 0x7f) {
      to = PutEscape(to, Byte(at++));
    } else if (byte == 0xc2 && Byte(at + 1) < 0xa0) {
      to = PutEscape(to, Byte(at + 1));
      at += 2;
    } else {
      *to++ = *at++;
    }
    out.Commit(to);
  }
  out.Push('"');
}

}  // namespace tfrkit
