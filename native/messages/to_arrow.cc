#include "messages/to_arrow.h"

#include "messages/field_column.h"
#include "messages/serialize.h"

namespace tfrkit {
namespace {

class ColumnFiller {
 public:
  explicit ColumnFiller(Scanner& scanner) : scanner_(scanner) {}

  // `depth` is that of the field's messages, if it holds any.
  TFRKIT_INLINE void Set(FieldColumn& column, size_t row, FieldRun run, int depth) {
    column.Reach(row);
    if (column.field->message == nullptr && column.layout != FieldColumn::kList) {
      column.Add(*run.first);
    } else if (column.layout == FieldColumn::kStruct) {
      AddStruct(column, row, run, depth);
    } else {
      AddOther(column, run, depth);
    }
  }

 private:
  void AddStruct(FieldColumn& column, size_t row, FieldRun message, int depth) {
    ForEachField(scanner_.Fields(message, depth), [&](FieldRun run) {
      Set(column.children[run.field().position], row, run, depth + 1);
    });
  }

  void AddOther(FieldColumn& column, FieldRun run, int depth) {
    if (column.layout != FieldColumn::kList) {
      AppendSerialized(scanner_, run, depth, column.values);
    } else if (column.field->is_map) {
      AddPairs(column.children[0], run, depth);
    } else {
      AddItems(column.children[0], run, depth);
    }
    column.EndValue();
  }

  void AddPairs(FieldColumn& pairs, FieldRun entries, int depth) {
    scanner_.ForEachPair(entries, depth, [&](FieldRun key, FieldRun value) {
      const size_t row = pairs.length++;
      Set(pairs.children[0], row, key, depth + 1);
      Set(pairs.children[1], row, value, depth + 1);
    });
  }

  void AddItems(FieldColumn& items, FieldRun run, int depth) {
    const WireType wire = run.field().wire;
    for (const FieldValue& value : run) {
      if (items.layout == FieldColumn::kStruct) {
        AddStruct(items, items.length++, FieldRun(value), depth);
      } else if ((wire == kFixed32 || wire == kFixed64) && value.data != nullptr) {
        items.values.Append(value.bytes());
        items.length += value.bits / (wire == kFixed32 ? 4 : 8);
      } else {
        ForEachItem(FieldRun(value), [&](FieldRun item) { Set(items, items.length, item, depth); });
      }
    }
  }

  Scanner& scanner_;
};

}  // namespace

ArrowArray MessagesToArrow(Scanner& scanner, const Records& records) {
  const auto root = std::make_shared<FieldColumn>(scanner.plan().root(), true);
  ColumnFiller filler(scanner);
  scanner.ForEach(records, [&](size_t row, FieldRun record) { filler.Set(*root, row, record, 0); });
  try {
    return root->Export(records.size(), root);
  } catch (BadRecord& bad) {
    bad.index = records.size() - 1;  // It was the last rows' defaults that did not fit.
    throw;
  }
}

}  // namespace tfrkit
