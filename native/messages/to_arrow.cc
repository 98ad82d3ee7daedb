#include "messages/to_arrow.h"

#include "messages/field_column.h"
#include "messages/number_layout.h"
#include "messages/serialize.h"

namespace tfrkit {
namespace {

template <typename Word>
void Gather(FieldRun messages, size_t offset, Buffer& out) {
  char* to = out.Room(messages.size() * sizeof(Word));
  for (const FieldValue& message : messages) {
    Store(to, Load<Word>(message.data + offset));
    to += sizeof(Word);
  }
  out.Commit(to);
}

// Adds messages that all fit the layout.
void AddAlike(FieldColumn& items, FieldRun messages, const NumberLayout& layout) {
  for (const auto& [field, offset] : layout) {
    FieldColumn& column = items.children[field->position];
    column.Reach(items.length);
    column.length += messages.size() - 1;
    if (field->wire == kFixed64) {
      Gather<uint64_t>(messages, offset, column.values);
    } else if (field->wire == kFixed32) {
      Gather<uint32_t>(messages, offset, column.values);
    } else {
      for (const FieldValue& message : messages) {
        WireReader reader(Between(message.data + offset, End(message.bytes())));
        column.Add({field, nullptr, field->FromVarint(reader.Varint())});
      }
    }
  }
  items.length += messages.size();
}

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
    } else if (column.children[0].layout == FieldColumn::kStruct) {
      AddStructs(column.children[0], run, depth);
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

  void AddStructs(FieldColumn& items, FieldRun run, int depth) {
    if (depth > kMaxDepth) TooDeep();
    for (const FieldValue *first = run.first, *stop; first != run.stop; first = stop) {
      stop = first + 1;
      if (stop != run.stop && stop->bits == first->bits &&
          layout_.Learn(*run.field().message, first->bytes())) {
        while (stop != run.stop && layout_.Fits(stop->bytes())) ++stop;
        AddAlike(items, {first, stop}, layout_);
      } else {
        AddStruct(items, items.length++, FieldRun(*first), depth);
      }
    }
  }

  void AddItems(FieldColumn& items, FieldRun run, int depth) {
    const WireType wire = run.field().wire;
    for (const FieldValue& value : run) {
      if ((wire == kFixed32 || wire == kFixed64) && value.data != nullptr) {
        items.values.Append(value.bytes());
        items.length += value.bits / (wire == kFixed32 ? 4 : 8);
      } else {
        ForEachItem(FieldRun(value), [&](FieldRun item) { Set(items, items.length, item, depth); });
      }
    }
  }

  Scanner& scanner_;
  NumberLayout layout_;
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
