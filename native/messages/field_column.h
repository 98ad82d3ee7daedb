// One field's values over a run of records, in Arrow's layout.
#pragma once

#include <memory>

#include "core/arrow_abi.h"
#include "messages/plan.h"

namespace tfrkit {

// A column is touched only where its field is set. The rows between are filled in when the next
// value comes, so a field that is never set costs nothing for each record.
struct FieldColumn {
  enum Layout : uint8_t { kBool, kNarrow, kWide, kText, kBinary, kStruct, kList };

  // The column of a whole field, or of its items.
  FieldColumn(const PlanField& field, bool of_items);

  // Fills in the rows before `row`, and counts that one, which the caller must then add.
  TFRKIT_INLINE void Reach(size_t row) {
    if (!TFRKIT_LIKELY(length == row)) FillTo(row);
    length = row + 1;
  }
  void FillTo(size_t row);

  // Adds a value that is neither a struct nor a list.
  TFRKIT_INLINE void Add(const FieldValue& value) {
    if (layout == kWide) return values.Push<uint64_t>(value.bits);
    if (layout == kNarrow) return values.Push<uint32_t>(value.bits);
    if (layout == kBool) return values.Push<uint8_t>(value.bits);
    AddBytes(value);
  }
  void AddBytes(const FieldValue& value);

  // Ends a list, or a value of bytes, after those that were added to it.
  void EndValue();

  // Ends the column at `rows`. The array borrows its buffers, and holds `owner` for that.
  ArrowArray Export(size_t rows, const std::shared_ptr<const void>& owner);

  const PlanField* field;
  Layout layout;
  bool nullable;
  size_t length = 0;
  Buffer values;
  Buffer offsets;
  Buffer validity;
  std::vector<std::pair<size_t, size_t>> null_spans;
  std::vector<FieldColumn> children;
};

}  // namespace tfrkit
