// Reads any message a level at a time, with the result that protobuf gives. JSON, columns, rows
// and rewriting each walk a record by calling it for every message that they enter.
#pragma once

#include <array>
#include <optional>

#include "core/varints.h"
#include "messages/plan.h"

namespace tfrkit {

// Occurrences of fields. As one message, they are its pieces, which merge.
struct FieldRun {
  const FieldValue* first;
  const FieldValue* stop;

  explicit FieldRun(const FieldValue& one) : first(&one), stop(&one + 1) {}
  FieldRun(const FieldValue* first, const FieldValue* stop) : first(first), stop(stop) {}

  const FieldValue* begin() const { return first; }
  const FieldValue* end() const { return stop; }
  size_t size() const { return stop - first; }
  const PlanField& field() const { return *first->field; }
};

// Calls `visit(run)` for each field among what `Scanner::Fields` gave.
template <typename Visit>
TFRKIT_INLINE void ForEachField(FieldRun fields, Visit visit) {
  for (const FieldValue *first = fields.first, *stop; first != fields.stop; first = stop) {
    for (stop = first + 1; stop != fields.stop && stop->field == first->field;) ++stop;
    visit(FieldRun(first, stop));
  }
}

// A field that is not repeated, or else its default.
FieldRun Member(FieldRun fields, const PlanField& field);

// Whether the field is zero or empty, and has no presence by which to differ from an unset one.
inline bool IsImplied(FieldRun run) {
  return run.first->bits == 0 && !run.field().has_presence && !run.field().repeated;
}

// Calls `visit(item)` for each item of a repeated field, unpacked.
template <typename Visit>
TFRKIT_INLINE void ForEachItem(FieldRun run, Visit visit) {
  const PlanField& field = run.field();
  for (const FieldValue& value : run) {
    if (!field.is_number() || value.data == nullptr) {
      visit(FieldRun(value));
      continue;
    }
    for (WireReader reader(value.bytes()); !reader.done();) {
      const uint64_t bits = field.wire == kVarint    ? field.FromVarint(reader.Varint())
                            : field.wire == kFixed32 ? Load<uint32_t>(reader.Take(4).data())
                                                     : Load<uint64_t>(reader.Take(8).data());
      visit(FieldRun({&field, nullptr, bits}));
    }
  }
}

// For one run of records on one thread. A record is at depth 0.
class Scanner {
 public:
  // A strict one refuses unknown fields. The other kind passes over them.
  Scanner(const Plan& plan, bool strict) : plan_(plan), strict_(strict) {}

  // Calls `visit(index, message)` for each record. Throws BadRecord.
  template <typename Visit>
  void ForEach(const Records& records, Visit visit) {
    ForEachIndex(records.size(), [&](size_t index) {
      const FieldValue record{&plan_.root(), records[index].data, records[index].size};
      try {
        visit(index, FieldRun(record));
      } catch (const WrongType&) {
        throw WrongType("not a valid " + plan_.root().full_name);
      }
      if (met_unknown_ && !first_unknown_) NoteUnknown(index);
    });
  }

  // The shown fields of a message, by number. A number or string that is not repeated comes once,
  // and a oneof as its last member. They last until the next call at this depth.
  FieldRun Fields(FieldRun message, int depth);

  // Calls `visit(key, value)` for each key of a map whose entries are at `depth`. A repeated key
  // keeps its first place and its last value.
  template <typename Visit>
  void ForEachPair(FieldRun entries, int depth, Visit visit) {
    const auto& members = entries.field().message->shown;
    for (const FieldValue& entry : entries.size() > 1 ? Distinct(entries, depth) : entries) {
      const FieldRun fields = Fields(FieldRun(entry), depth);
      visit(Member(fields, *members[0]), Member(fields, *members[1]));
    }
  }

  // Throws unless all that is shown of the message decodes.
  void Check(FieldRun message, int depth);

  const Plan& plan() const { return plan_; }

  // The index of the first record in which an unknown field was passed over.
  std::optional<size_t> first_unknown() const { return first_unknown_; }

 private:
  struct MapKey {
    uint64_t bits;
    ByteView text;
    size_t place;
  };

  void AddPacked(const PlanField& field, ByteView packed, Buffer& level);
  void SettleOneofs(const PlanType& type, int depth);
  void Sort(Buffer& level);
  FieldRun Distinct(FieldRun entries, int depth);
  void NoteUnknown(size_t index);

  const Plan& plan_;
  bool strict_;
  bool met_unknown_ = false;
  std::optional<size_t> first_unknown_;
  std::array<Buffer, kMaxDepth + 1> levels_;
  std::array<Buffer, kMaxDepth + 1> distinct_;
  std::vector<MapKey> keys_;
};

void CheckMessages(Scanner& scanner, const Records& records);

}  // namespace tfrkit
