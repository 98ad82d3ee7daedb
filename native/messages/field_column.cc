#include "messages/field_column.h"

#include "core/arrow_export.h"
#include "core/utf8.h"

namespace tfrkit {
namespace {

FieldColumn::Layout ItemLayout(const PlanField& field) {
  switch (field.type) {
    case ValueType::kBool:
      return FieldColumn::kBool;
    case ValueType::kEnum:
    case ValueType::kString:
      return FieldColumn::kText;
    case ValueType::kBytes:
      return FieldColumn::kBinary;
    case ValueType::kMessage:
      return field.form == Form::kOpaque ? FieldColumn::kBinary : FieldColumn::kStruct;
    default:
      return field.mask >> 32 ? FieldColumn::kWide : FieldColumn::kNarrow;
  }
}

template <typename Word>
void Repeat(Word word, size_t count, Buffer& out) {
  Word* const first = reinterpret_cast<Word*>(out.Room(count * sizeof word));
  out.Commit(reinterpret_cast<char*>(std::fill_n(first, count, word)));
}

Buffer FilledBits(size_t count, bool bit) {
  Buffer bits;
  Repeat<uint8_t>(bit ? 0xff : 0, count / 8 + 1, bits);
  return bits;
}

}  // namespace

FieldColumn::FieldColumn(const PlanField& field, bool of_items)
    : field(&field),
      layout(field.repeated && !of_items ? kList : ItemLayout(field)),
      nullable(field.has_presence && !of_items) {
  if (layout == kList) {
    children.emplace_back(field, true);
  } else if (layout == kStruct) {
    for (const PlanField* member : field.message->shown) children.emplace_back(*member, false);
  }
  if (layout == kBinary) offsets.Push<int64_t>(0);
  if (layout == kText || layout == kList) offsets.Push<int32_t>(0);
}

void FieldColumn::FillTo(size_t row) {
  if (nullable && length < row) null_spans.emplace_back(length, row);
  if (layout == kWide) Repeat<uint64_t>(field->unset.bits, row - length, values);
  if (layout == kNarrow) Repeat<uint32_t>(field->unset.bits, row - length, values);
  if (layout == kBool) Repeat<uint8_t>(field->unset.bits, row - length, values);
  for (; layout >= kText && layout != kStruct && length < row; ++length) {
    layout == kList || nullable ? EndValue() : AddBytes(field->unset);
  }
  length = row;
}

void FieldColumn::AddBytes(const FieldValue& value) {
  if (field->type == ValueType::kEnum) {
    const auto number = static_cast<int32_t>(value.bits);
    const int found = field->enumeration->Find(number);
    found < 0 ? values.Append(std::to_string(number))
              : values.Append(field->enumeration->names[found].second);
  } else if (layout == kText && !field->checks_utf8 && !IsUtf8(value.bytes())) {
    throw BadRecord("the string field " + field->full_name + " is not UTF-8; declare it as bytes");
  } else {
    values.Append(value.bytes());
  }
  EndValue();
}

void FieldColumn::EndValue() {
  const size_t end = layout == kList ? children[0].length : values.size();
  if (layout == kBinary) return offsets.Push<int64_t>(end);
  if (end > INT32_MAX) {
    throw BadRecord("the field " + field->full_name + " holds too much for one batch");
  }
  offsets.Push<int32_t>(end);
}

ArrowArray FieldColumn::Export(size_t rows, const std::shared_ptr<const void>& owner) {
  FillTo(rows);
  size_t nulls = 0;
  if (!null_spans.empty()) validity = FilledBits(rows, true);
  for (const auto& [first, end] : null_spans) {
    nulls += end - first;
    for (size_t row = first; row < end; ++row) validity.data()[row / 8] &= ~(1 << row % 8);
  }
  if (layout == kBool) {
    Buffer bits = FilledBits(rows, false);
    for (size_t row = 0; row < rows; ++row) bits.data()[row / 8] |= values.data()[row] << row % 8;
    values = std::move(bits);
  }
  std::vector<const void*> buffers = {validity.data()};
  if (offsets.size() > 0) buffers.push_back(offsets.data());
  if (layout < kStruct) buffers.push_back(values.data());
  ArrowArrays arrays;
  for (FieldColumn& child : children) {
    arrays.Add(child.Export(layout == kList ? child.length : rows, owner));
  }
  return MakeArrowArray(owner, rows, nulls, std::move(buffers), std::move(arrays));
}

}  // namespace tfrkit
