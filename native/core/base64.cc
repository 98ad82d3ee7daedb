#include "core/base64.h"

#include "core/cpu.h"

namespace tfrkit {
namespace {

constexpr char kAlphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char* PutGroup(char* out, uint32_t group) {
  for (int shift = 18; shift >= 0; shift -= 6) *out++ = kAlphabet[group >> shift & 63];
  return out;
}

#if defined(__x86_64__)

// Encodes 24 bytes at a time while 28 can be read, and leaves the rest in `bytes`.
TFRKIT_VECTORS char* PutBlocks(char* out, ByteView& bytes) {
  // Each group of three bytes goes to a 32-bit lane as two big-endian pairs.
  const __m256i spread =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(1, 0, 2, 1, 4, 3, 5, 4, 7, 6, 8, 7, 10, 9, 11, 10));
  // What to add to a sextet to get its character, for A-Z, a-z, each digit, + and /.
  constexpr char kDigit = '0' - 52;
  const __m256i offsets = _mm256_broadcastsi128_si256(
      _mm_setr_epi8('A', 'a' - 26, kDigit, kDigit, kDigit, kDigit, kDigit, kDigit, kDigit, kDigit,
                    kDigit, kDigit, '+' - 62, '/' - 63, 0, 0));
  const char* at = bytes.data();
  for (const char* end = End(bytes); end - at >= 28; at += 24, out += 32) {
    const __m256i pairs =
        _mm256_shuffle_epi8(_mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(at + 12),
                                                reinterpret_cast<const __m128i*>(at)),
                            spread);
    // Multiplications shift the two halves of a lane by different amounts.
    const __m256i sextets =
        _mm256_mulhi_epu16(pairs & _mm256_set1_epi32(0x0fc0fc00), _mm256_set1_epi32(0x04000040)) |
        _mm256_mullo_epi16(pairs & _mm256_set1_epi32(0x003f03f0), _mm256_set1_epi32(0x01000010));
    const __m256i range = _mm256_sub_epi8(_mm256_subs_epu8(sextets, _mm256_set1_epi8(51)),
                                          _mm256_cmpgt_epi8(sextets, _mm256_set1_epi8(25)));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out),
                        _mm256_add_epi8(sextets, _mm256_shuffle_epi8(offsets, range)));
  }
  bytes = Between(at, End(bytes));
  return out;
}

#elif defined(__aarch64__)

// Encodes 48 bytes at a time, and leaves the rest in `bytes`.
char* PutBlocks(char* out, ByteView& bytes) {
  const auto alphabet = Load<uint8x16x4_t>(kAlphabet);
  const auto letters = [&](uint8x16_t bits) { return vqtbl4q_u8(alphabet, bits & vdupq_n_u8(63)); };
  const char* at = bytes.data();
  for (const char* end = End(bytes); end - at >= 48; at += 48, out += 64) {
    // The load parts the bytes by their place in a group, and the store joins the groups again.
    const uint8x16x3_t in = vld3q_u8(reinterpret_cast<const uint8_t*>(at));
    const uint8x16_t first = in.val[0], second = in.val[1], third = in.val[2];
    const uint8x16x4_t text = {{letters(first >> 2), letters(first << 4 | second >> 4),
                                letters(second << 2 | third >> 6), letters(third)}};
    vst4q_u8(reinterpret_cast<uint8_t*>(out), text);
  }
  bytes = Between(at, End(bytes));
  return out;
}

#endif

}  // namespace

void AppendBase64(ByteView bytes, Buffer& out) {
  char* to = out.Room((bytes.size() + 2) / 3 * 4);
#if defined(TFRKIT_VECTORS)
  if (cpu.vectors) to = PutBlocks(to, bytes);
#endif
  const char* at = bytes.data();
  for (; End(bytes) - at >= 3; at += 3) {
    to = PutGroup(to, Byte(at) << 16 | Byte(at + 1) << 8 | Byte(at + 2));
  }
  if (const size_t left = End(bytes) - at) {
    to = PutGroup(to, Byte(at) << 16 | (left == 2 ? Byte(at + 1) << 8 : 0));
    std::memset(to - (3 - left), '=', 3 - left);
  }
  out.Commit(to);
}

}  // namespace tfrkit
