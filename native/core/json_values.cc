#include "core/json_values.h"

#include "core/base64.h"
#include "core/utf8.h"

namespace tfrkit {
namespace {

constexpr uint32_t kSignBit = 0x80000000;
constexpr uint32_t kInfinity = 0x7f800000;

bool IsFinite(uint32_t bits) { return (bits & kInfinity) != kInfinity; }

// The text of each one-byte number with its comma, and in the top byte the size of that.
constexpr auto kSmallNumbers = [] {
  std::array<uint64_t, 128> table{};
  for (uint32_t value = 0; value < table.size(); ++value) {
    uint64_t text = ',', size = 1;
    for (uint32_t rest = value; rest != 0 || size == 1; rest /= 10, ++size) {
      text = text << 8 | ('0' + rest % 10);
    }
    table[value] = text | size << 56;
  }
  return table;
}();

struct Int64Writer {
  char* out;

  TFRKIT_INLINE void Value(int64_t value) {
    out = PutInt64(out, value);
    *out++ = ',';
  }

#if defined(TFRKIT_VECTORS)
  TFRKIT_VECTORS TFRKIT_INLINE void Bytes(const char* at) {
    if (PutIfDigits(at, out)) {
      out += 32;
      return;
    }
    for (int i = 0; i < 16; ++i) {
      const uint64_t text = kSmallNumbers[Byte(at + i)];
      Store(out, text);
      out += text >> 56;
    }
  }
#endif
};

TFRKIT_INLINE char* PutFloats(char* out, ByteView packed) {
  for (const char* at = packed.data(); at != End(packed);) {
    const auto bits = Load<uint32_t>(at);
    const char* const text = out;
    out = TFRKIT_LIKELY(IsFinite(bits)) ? PutFloat(out, bits) : Put(out, "null");
    *out++ = ',';
    at += sizeof bits;
    if (at == End(packed) || Load<uint32_t>(at) != bits) continue;
    // Padding repeats one value.
    const auto copy = Load<std::array<char, kMaxFloatText + 1>>(text);
    for (const size_t size = out - text; at != End(packed) && Load<uint32_t>(at) == bits;) {
      Store(out, copy);
      out += size;
      at += sizeof bits;
    }
  }
  return out;
}

#if defined(TFRKIT_VECTORS)

TFRKIT_VECTORS char* PutInt64sWithVectors(char* out, ByteView packed) {
  Int64Writer writer{out};
  WalkVarints(packed, writer);
  return writer.out;
}

TFRKIT_VECTORS char* PutFloatsWithVectors(char* out, ByteView packed) {
  return PutFloats(out, packed);
}

#endif

}  // namespace

char* PutLongInt64Run(char* out, ByteView packed) {
#if defined(TFRKIT_VECTORS)
  if (cpu.vectors) return PutInt64sWithVectors(out, packed);
#endif
  Int64Writer writer{out};
  ForEachVarint(packed, [&](int64_t value) { writer.Value(value); });
  return writer.out;
}

char* PutFloatRun(char* out, ByteView packed) {
#if defined(TFRKIT_VECTORS)
  if (cpu.vectors) return PutFloatsWithVectors(out, packed);
#endif
  return PutFloats(out, packed);
}

void AppendExactFloats(ByteView packed, Buffer& out) {
  // The one float whose shortest text comes back as its neighbour when it is read as a double
  // first, as JSON libraries do.
  constexpr uint32_t kRoundsTwice = 0x15ae43fd;
  for (const char* at = packed.data(); at != End(packed); at += sizeof(float)) {
    const auto bits = Load<uint32_t>(at);
    const uint32_t size = bits & ~kSignBit;
    if (size > kInfinity) {
      out.Append(R"({"$float":"NaN"})");
    } else if (size == kInfinity) {
      out.Append(bits == size ? R"({"$float":"Infinity"})" : R"({"$float":"-Infinity"})");
    } else if (size == kRoundsTwice) {
      out.Append(bits == size ? "7.0385307E-26" : "-7.0385307E-26");
    } else {
      out.Commit(PutFloat(out.Room(kMaxFloatText + kNumberSlack), bits));
    }
    out.Push(',');
  }
}

void AppendAnyBytes(ByteView value, bool exact, Buffer& out) {
  if (IsUtf8(value)) {
    AppendJsonString(value, out);
  } else {
    out.Append(exact ? R"({"$base64":")" : "\"");
    AppendBase64(value, out);
    out.Append(exact ? "\"}" : "\"");
  }
  out.Push(',');
}

}  // namespace tfrkit
