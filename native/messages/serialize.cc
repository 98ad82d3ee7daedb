#include "messages/serialize.h"

namespace tfrkit {
namespace {

void AppendVarint(uint64_t value, Buffer& out) {
  out.Commit(PutVarint(out.Room(kMaxVarintBytes), value));
}

void AppendNumber(const FieldValue& value, Buffer& out) {
  const PlanField& field = *value.field;
  if (field.wire == kFixed32) return out.Push<uint32_t>(value.bits);
  if (field.wire == kFixed64) return out.Push<uint64_t>(value.bits);
  const bool is_int32 = field.type == ValueType::kInt32 || field.type == ValueType::kEnum;
  const uint64_t wide = is_int32 ? int64_t{static_cast<int32_t>(value.bits)} : value.bits;
  AppendVarint(field.zigzag ? wide << 1 ^ -(wide >> 63) : wide, out);
}

// The body's size is known only afterwards, so one that needs more than a byte moves the body.
template <typename Body>
void AppendDelimited(uint32_t number, Buffer& out, Body body) {
  AppendVarint(Tag(number, kDelimited), out);
  out.Push('\0');
  const size_t start = out.size();
  body();
  const size_t size = out.size() - start, more = VarintSize(size) - 1;
  if (more > 0) {
    out.Commit(out.Room(more) + more);
    std::memmove(out.data() + start + more, out.data() + start, size);
  }
  PutVarint(out.data() + start - 1, size);
}

void AppendItem(Scanner& scanner, FieldRun item, int depth, Buffer& out) {
  const PlanField& field = item.field();
  const auto message = [&] { AppendSerialized(scanner, item, depth + 1, out); };
  if (field.message != nullptr && field.wire == kDelimited) {
    return AppendDelimited(field.number, out, message);
  }
  AppendVarint(Tag(field.number, field.wire), out);
  if (field.is_number()) {
    AppendNumber(*item.first, out);
  } else if (field.wire == kStartGroup) {
    message();
    AppendVarint(Tag(field.number, kEndGroup), out);
  } else {
    AppendVarint(item.first->bits, out);
    out.Append(item.first->bytes());
  }
}

void AppendField(Scanner& scanner, FieldRun run, int depth, Buffer& out) {
  if (run.field().packed) {
    AppendDelimited(run.field().number, out, [&] {
      ForEachItem(run, [&](FieldRun item) { AppendNumber(*item.first, out); });
    });
  } else if (run.field().repeated) {
    ForEachItem(run, [&](FieldRun item) { AppendItem(scanner, item, depth, out); });
  } else if (!IsImplied(run)) {
    AppendItem(scanner, run, depth, out);
  }
}

}  // namespace

void AppendSerialized(Scanner& scanner, FieldRun message, int depth, Buffer& out) {
  const FieldRun fields = scanner.Fields(message, depth);
  for (const bool extensions : {false, true}) {
    ForEachField(fields, [&](FieldRun run) {
      if (run.field().is_extension == extensions) AppendField(scanner, run, depth, out);
    });
  }
}

Payloads SerializeMessages(Scanner& scanner, const Records& records) {
  Payloads payloads;
  payloads.bytes.Room(PayloadBytes(records));
  scanner.ForEach(records, [&](size_t, FieldRun message) {
    const size_t start = payloads.bytes.size();
    AppendSerialized(scanner, message, 0, payloads.bytes);
    if (payloads.bytes.size() - start > kMaxRecordBytes) {
      throw BadRecord("written again, the record is larger than the limit of 2 GiB");
    }
    payloads.EndOne();
  });
  return payloads;
}

}  // namespace tfrkit
