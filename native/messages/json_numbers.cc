#include "messages/json_numbers.h"

#include <charconv>
#include <cmath>

#include "core/json_values.h"

namespace tfrkit {
namespace {

constexpr size_t kMaxNumberText = 32;

template <typename Float>
Float FromBits(uint64_t bits) {
  return Load<Float>(reinterpret_cast<const char*>(&bits));
}

char* PutNotFinite(char* out, double value) {
  return Put(out, std::isnan(value) ? "\"NaN\"" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"");
}

// 0.0, 60.0, 0.001, 1.0E-4, 1.5993107625E9.
char* PutDouble(char* out, double value) {
  if (!std::isfinite(value)) return PutNotFinite(out, value);
  const bool is_plain = value == 0 || (std::abs(value) >= 1e-3 && std::abs(value) < 1e7);
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  char* const end = std::to_chars(out, out + kMaxNumberText, value, format).ptr;
  char* digits_end = is_plain ? end : std::find(out, end, 'e');
  int exponent = 0;
  if (!is_plain) std::from_chars(digits_end + 1 + (digits_end[1] == '+'), end, exponent);
  if (std::find(out, digits_end, '.') == digits_end) digits_end = Put(digits_end, ".0");
  return is_plain ? digits_end : PutInt64(Put(digits_end, "E"), exponent);
}

char* PutNumber(char* out, ValueType type, uint64_t bits) {
  switch (type) {
    case ValueType::kUint32:
      return PutInt64(out, bits);
    case ValueType::kInt64:
      return Put(PutInt64(Put(out, "\""), bits), "\"");
    case ValueType::kUint64:
      return Put(std::to_chars(Put(out, "\""), out + kMaxNumberText, bits).ptr, "\"");
    case ValueType::kFloat:
      if (std::isfinite(FromBits<float>(bits))) return PutFloat(out, bits);
      return PutNotFinite(out, FromBits<float>(bits));
    case ValueType::kDouble:
      return PutDouble(out, FromBits<double>(bits));
    case ValueType::kBool:
      return Put(out, bits ? "true" : "false");
    default:
      return PutInt64(out, static_cast<int32_t>(bits));
  }
}

}  // namespace

void AppendJsonNumber(ValueType type, uint64_t bits, Buffer& out) {
  out.Commit(PutNumber(out.Room(kMaxNumberText + kNumberSlack), type, bits));
}

void AppendJsonFloats(ByteView packed, Buffer& out) {
  char* const start = out.Room(4 * packed.size() + kNumberSlack);
  char* const end = PutFloatRun(start, packed);
  // That writes null for a float that is not finite, as Examples are printed.
  if (Between(start, end).find('n') == ByteView::npos) return out.Commit(end);
  for (const char* at = packed.data(); at != End(packed); at += sizeof(float)) {
    AppendJsonNumber(ValueType::kFloat, Load<uint32_t>(at), out);
    out.Push(',');
  }
}

}  // namespace tfrkit
