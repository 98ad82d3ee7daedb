#include "core/arrow_import.h"

#include <algorithm>
#include <memory>

namespace tfrkit {
namespace {

constexpr ByteView kNoKindColumn = "_tfrkit_no_kind";

// Reads one array of a type that EncodeArrow takes.
class ArrayReader {
 public:
  ArrayReader(const ArrowSchema& schema, const ArrowArray& array) : array_(array) {
    const ByteView format = schema.format;
    is_wide_ = format == "+L" || format == "Z" || format == "U";
    if (format == "+l" || format == "+L") {
      items_ = std::make_unique<ArrayReader>(*schema.children[0], *array.children[0]);
    } else if (format == "l" && schema.dictionary == nullptr) {
      kind_ = Kind::kInt64;
    } else if (format == "f") {
      kind_ = Kind::kFloat;
    } else if (format == "z" || format == "u" || is_wide_) {
      kind_ = Kind::kBytes;
    } else if (format != "n") {
      throw std::invalid_argument("cannot encode the Arrow type " + std::string(format));
    }
  }

  const ArrayReader* items() const { return items_.get(); }
  bool is_null_type() const { return !items_ && kind_ == Kind::kNone; }

  bool IsNull(int64_t index) const {
    if (is_null_type()) return true;
    if (array_.null_count == 0 || array_.buffers[0] == nullptr) return false;
    index += array_.offset;
    return (Data<uint8_t>(0)[index / 8] >> index % 8 & 1) == 0;
  }

  // Where item `index` starts among a list's items or a string's bytes.
  int64_t Start(int64_t index) const {
    index += array_.offset;
    return is_wide_ ? Data<int64_t>(1)[index] : Data<int32_t>(1)[index];
  }

  ByteView Bytes(int64_t index) const {
    return Between(Data<char>(2) + Start(index), Data<char>(2) + Start(index + 1));
  }

  // Adds one value, or one list of them, as a feature or a step.
  void Encode(int64_t index, Encoder::Feature& feature, Encoder& encoder) const {
    encoder.BeginValues(feature);
    if (items_) {
      items_->AddRange(Start(index), Start(index + 1), encoder);
    } else {
      AddRange(index, index + 1, encoder);
    }
    encoder.EndValues();
  }

 private:
  template <typename T>
  const T* Data(int buffer) const {
    return static_cast<const T*>(array_.buffers[buffer]);
  }

  void AddRange(int64_t begin, int64_t end, Encoder& encoder) const {
    if (items_) encoder.Refuse("is nested more deeply than this type of record allows");
    if (array_.null_count != 0 || is_null_type()) {
      for (int64_t i = begin; i != end; ++i) {
        if (IsNull(i)) encoder.Refuse("has a null among its values");
      }
    }
    if (is_null_type()) return;
    encoder.Declare(kind_);
    if (kind_ == Kind::kFloat) {
      encoder.AddFloats(
          {Data<char>(1) + (array_.offset + begin) * sizeof(float), (end - begin) * sizeof(float)});
    } else if (kind_ == Kind::kInt64) {
      encoder.AddInt64s(Data<int64_t>(1) + array_.offset + begin, end - begin);
    } else {
      for (int64_t i = begin; i != end; ++i) encoder.AddBytes(Bytes(i));
    }
  }

  ArrowArray array_;  // Borrowed: never released here.
  Kind kind_ = Kind::kNone;
  bool is_wide_ = false;
  std::unique_ptr<ArrayReader> items_;
};

struct ColumnReader {
  ArrayReader array;
  Encoder::Feature* feature;
  bool null_is_no_kind;

  void Encode(int64_t row, Encoder& encoder) const {
    if (array.IsNull(row)) {
      if (null_is_no_kind && !feature->is_list) encoder.AddNoKind(*feature);
    } else if (!feature->is_list) {
      array.Encode(row, *feature, encoder);
    } else {
      encoder.BeginList(*feature);
      for (int64_t step = array.Start(row); step != array.Start(row + 1); ++step) {
        if (array.items()->IsNull(step)) {
          encoder.AddNoKind(*feature);
        } else {
          array.items()->Encode(step, *feature, encoder);
        }
      }
    }
  }
};

void AddKindless(const ArrayReader& names, int64_t row, const std::vector<ColumnReader>& columns,
                 Encoder& encoder) {
  if (names.IsNull(row)) return;
  for (int64_t i = names.Start(row); i != names.Start(row + 1); ++i) {
    if (names.items()->IsNull(i)) continue;
    // A column that was dropped, or a null that was filled in, outranks the note about it.
    for (const ColumnReader& column : columns) {
      if (column.feature->name == names.items()->Bytes(i) && !column.feature->is_list &&
          !column.null_is_no_kind && column.array.IsNull(row)) {
        encoder.AddNoKind(*column.feature);
      }
    }
  }
}

bool IsListOfStrings(const ArrowSchema& schema) {
  if (schema.n_children != 1) return false;
  const ByteView format = schema.children[0]->format;
  return format == "u" || format == "U";
}

}  // namespace

Payloads EncodeArrow(Encoder& encoder, const ArrowSchema& schema, const ArrowArray& batch,
                     const std::vector<bool>& null_is_no_kind) {
  std::vector<ColumnReader> columns;
  std::unique_ptr<ArrayReader> kindless;
  for (size_t i = 0; i < static_cast<size_t>(schema.n_children); ++i) {
    const ArrowSchema& field = *schema.children[i];
    ArrayReader array(field, *batch.children[i]);
    if (field.name == kNoKindColumn && IsListOfStrings(field)) {
      kindless = std::make_unique<ArrayReader>(std::move(array));
      continue;
    }
    const ArrayReader* items = array.items();
    const bool is_list = encoder.sequence() && items && (items->items() || items->is_null_type());
    columns.push_back({std::move(array), &encoder.Find(field.name, is_list),
                       i < null_is_no_kind.size() && null_is_no_kind[i]});
  }
  // Sorted once here, no record needs sorting.
  std::sort(columns.begin(), columns.end(), [](const ColumnReader& a, const ColumnReader& b) {
    return a.feature->name < b.feature->name;
  });
  Payloads out;
  encoder.DropRecord();
  ForEachIndex(batch.length, [&](size_t index) {
    const int64_t row = batch.offset + index;
    for (const ColumnReader& column : columns) column.Encode(row, encoder);
    if (kindless) AddKindless(*kindless, row, columns, encoder);
    encoder.EndRecord(out);
  });
  return out;
}

}  // namespace tfrkit
