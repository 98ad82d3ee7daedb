// Protobuf's wire format, accepted and refused as its C++ library does.
#pragma once

#include "core/record.h"

namespace tfrkit {

enum WireType : uint32_t {
  kVarint = 0,
  kFixed64 = 1,
  kDelimited = 2,
  kStartGroup = 3,
  kEndGroup = 4,
  kFixed32 = 5,
};

constexpr uint32_t Tag(uint32_t field, WireType type) { return field << 3 | type; }

constexpr size_t kMaxVarintBytes = 10;
constexpr int kMaxDepth = 100;

// Throws WrongType.
[[noreturn]] void Malformed(const char* cause);
// Throws BadRecord.
[[noreturn]] void TooDeep();

// Whether the bytes are a run of whole fields.
bool IsMessage(ByteView bytes);

// Walks the fields of one message. Throws WrongType at bytes that protobuf would refuse.
class WireReader {
 public:
  explicit WireReader(ByteView bytes) : at_(bytes.data()), end_(End(bytes)) {}

  bool done() const { return at_ == end_; }
  ByteView rest() const { return Between(at_, end_); }

  // Bits past the 64th are dropped.
  TFRKIT_INLINE uint64_t Varint(size_t most_bytes = kMaxVarintBytes) {
    if (TFRKIT_LIKELY(at_ != end_ && Byte(at_) < 0x80)) return Byte(at_++);
    uint64_t value = 0;
    for (size_t i = 0; i < most_bytes; ++i) {
      if (done()) Malformed("it ends within a number");
      const uint64_t byte = Byte(at_++);
      value |= (byte & 0x7f) << 7 * i;
      if (byte < 0x80) return value;
    }
    Malformed("a number has too many bytes");
  }

  TFRKIT_INLINE uint32_t ReadTag() {
    const auto tag = static_cast<uint32_t>(Varint(5));
    if (tag < 8) Malformed("a field has the number 0");
    return tag;
  }

  TFRKIT_INLINE ByteView Take(uint64_t size) {
    if (size > static_cast<size_t>(end_ - at_)) Malformed("a field runs past its end");
    at_ += size;
    return {at_ - size, size};
  }

  TFRKIT_INLINE ByteView Delimited() { return Take(Varint(5)); }

  // Passes over the value of the field whose tag was just read, `depth` messages down.
  void Skip(uint32_t tag, int depth);

 private:
  const char* at_;
  const char* end_;
};

TFRKIT_INLINE size_t VarintSize(uint64_t value) { return (70 - __builtin_clzll(value | 1)) / 7; }

TFRKIT_INLINE char* PutVarint(char* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

// The size of a length-delimited field whose number is below 16.
TFRKIT_INLINE size_t FieldSize(size_t body) { return 1 + VarintSize(body) + body; }

TFRKIT_INLINE char* PutFieldHeader(char* out, uint32_t field, size_t body) {
  *out = static_cast<char>(Tag(field, kDelimited));
  return PutVarint(out + 1, body);
}

}  // namespace tfrkit
