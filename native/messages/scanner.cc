#include "messages/scanner.h"

#include <tuple>

#include "core/utf8.h"

namespace tfrkit {
namespace {

// Each item's length leads to the next, so a list is read at the pace of its cache misses.
constexpr size_t kAheadBytes = 2048;

// A member at a time, since a copy of the whole would wait for its parts to be stored.
TFRKIT_INLINE void Add(Buffer& level, const PlanField* field, const char* data, uint64_t bits) {
  char* const room = level.Room(sizeof(FieldValue));
  new (room) FieldValue{field, data, bits};
  level.Commit(room + sizeof(FieldValue));
}

FieldValue* EndOf(const Buffer& level) {
  return level.as<FieldValue>() + level.size() / sizeof(FieldValue);
}

// These take and give the place by value, so that the caller's reader stays in registers.
ByteView AfterValue(ByteView rest, uint32_t tag, int depth) {
  WireReader reader(rest);
  reader.Skip(tag, depth);
  return reader.rest();
}

std::pair<ByteView, ByteView> GroupAndRest(ByteView rest, uint32_t number, int depth) {
  for (WireReader reader(rest);;) {
    const char* const end = reader.rest().data();
    const uint32_t tag = reader.ReadTag();
    if (tag == Tag(number, kEndGroup)) return {Between(rest.data(), end), reader.rest()};
    reader.Skip(tag, depth + 1);
  }
}

}  // namespace

FieldRun Member(FieldRun fields, const PlanField& field) {
  FieldRun found(field.unset);
  ForEachField(fields, [&](FieldRun run) {
    if (&run.field() == &field) found = run;
  });
  return found;
}

FieldRun Scanner::Fields(FieldRun message, int depth) {
  if (depth > kMaxDepth) TooDeep();
  const PlanType& type = *message.field().message;
  Buffer& level = levels_[depth];
  level.Clear();
  // Writers give each field once and in order, and then nothing is left to do afterwards.
  uint32_t least_number = 0;
  uint64_t oneofs = 0;
  bool is_sorted = true, is_contested = false;
  for (const FieldValue& piece : message) {
    for (WireReader reader(piece.bytes()); !reader.done();) {
      const uint32_t tag = reader.ReadTag();
      const PlanField* const field = type.Find(tag);
      if (!TFRKIT_LIKELY(field != nullptr)) {
        reader = WireReader(AfterValue(reader.rest(), tag, depth));
        met_unknown_ = true;
        continue;
      }
      const char* data = nullptr;
      uint64_t bits;
      if ((tag & 7) == kFixed32) {
        bits = Load<uint32_t>(reader.Take(4).data());
      } else if ((tag & 7) == kFixed64) {
        bits = Load<uint64_t>(reader.Take(8).data());
      } else if ((tag & 7) == kVarint) {
        bits = field->FromVarint(reader.Varint());
        if (field->closed && field->enumeration->Find(bits) < 0) {
          met_unknown_ = true;
          continue;
        }
      } else if (TFRKIT_LIKELY((tag & 7) == kDelimited)) {
        const ByteView bytes = reader.Delimited();
        data = bytes.data(), bits = bytes.size();
      } else {
        const auto [group, rest] = GroupAndRest(reader.rest(), field->number, depth);
        data = group.data(), bits = group.size();
        reader = WireReader(rest);
      }
      // A hidden member of a oneof still unsets the one before it.
      if (field->form == Form::kHidden && !(oneofs & field->oneof_bit)) continue;
      is_contested |= (oneofs & field->oneof_bit) != 0;
      oneofs |= field->oneof_bit;
      is_sorted &= field->number >= least_number;
      least_number = field->number + !field->repeated;
      if (data != nullptr && field->is_number()) {
        AddPacked(*field, {data, bits}, level);
        continue;
      }
      if (field->checks_utf8 && !IsUtf8({data, bits})) Malformed("a string is not UTF-8");
      Add(level, field, data, bits);
      // The rest of a list of messages needs none of those checks.
      if (!field->repeated || field->type != ValueType::kMessage || field->wire != kDelimited)
        continue;
      while (tag < 0x80 && !reader.done() && Byte(reader.rest().data()) == tag) {
        __builtin_prefetch(
            reinterpret_cast<const char*>(uintptr_t(reader.rest().data()) + kAheadBytes));
        reader.Take(1);
        const ByteView item = reader.Delimited();
        Add(level, field, item.data(), item.size());
      }
    }
  }
  if (is_contested) SettleOneofs(type, depth);
  if (!is_sorted) Sort(level);
  return {level.as<FieldValue>(), EndOf(level)};
}

void Scanner::AddPacked(const PlanField& field, ByteView packed, Buffer& level) {
  if (field.wire != kVarint && packed.size() % (field.wire == kFixed32 ? 4 : 8) != 0) {
    Malformed("a list of numbers ends within one");
  }
  if (!field.closed) {
    if (!packed.empty()) Add(level, &field, packed.data(), packed.size());
    return;
  }
  ForEachVarint(packed, [&](int64_t number) {
    if (field.enumeration->Find(number) >= 0) return Add(level, &field, nullptr, uint32_t(number));
    met_unknown_ = true;
  });
}

// Keeps of each oneof what came after its last change of member.
void Scanner::SettleOneofs(const PlanType& type, int depth) {
  Buffer& level = levels_[depth];
  std::vector<const FieldValue*> last_change(type.oneofs);
  for (const FieldValue& value : FieldRun(level.as<FieldValue>(), EndOf(level))) {
    if (value.field->oneof < 0) continue;
    const FieldValue*& change = last_change[value.field->oneof];
    if (change == nullptr || change->field != value.field) change = &value;
  }
  FieldValue* kept = level.as<FieldValue>();
  for (const FieldValue& value : FieldRun(kept, EndOf(level))) {
    if (value.field->form == Form::kHidden) continue;
    if (value.field->oneof < 0 || &value >= last_change[value.field->oneof]) {
      *kept++ = value;
    } else if (value.field->message != nullptr) {
      // Nobody will decode a message that is replaced, but it must be valid.
      const bool met_unknown = met_unknown_;
      Check(FieldRun(value), depth + 1);
      met_unknown_ = met_unknown;
    }
  }
  level.Commit(reinterpret_cast<char*>(kept));
}

void Scanner::Sort(Buffer& level) {
  FieldValue *kept = level.as<FieldValue>(), *const end = EndOf(level);
  std::stable_sort(kept, end, [](const FieldValue& a, const FieldValue& b) {
    return a.field->number < b.field->number;
  });
  for (const FieldValue& value : FieldRun(kept, end)) {
    const bool is_replaced = &value + 1 != end && (&value + 1)->field == value.field &&
                             !value.field->repeated && value.field->message == nullptr;
    if (!is_replaced) *kept++ = value;
  }
  level.Commit(reinterpret_cast<char*>(kept));
}

FieldRun Scanner::Distinct(FieldRun entries, int depth) {
  const PlanField& key_field = *entries.field().message->shown[0];
  keys_.clear();
  for (const FieldValue& entry : entries) {
    const FieldValue& key = *Member(Fields(FieldRun(entry), depth), key_field).first;
    keys_.push_back({key.bits, key_field.is_number() ? ByteView() : key.bytes(), keys_.size()});
  }
  std::sort(keys_.begin(), keys_.end(), [](const MapKey& a, const MapKey& b) {
    return std::tie(a.bits, a.text, a.place) < std::tie(b.bits, b.text, b.place);
  });
  Buffer& distinct = distinct_[depth];
  distinct.Clear();
  for (const FieldValue& entry : entries) distinct.Push(entry);
  FieldValue* const places = distinct.as<FieldValue>();
  for (size_t first = 0, next = 1; next < keys_.size(); ++next) {
    if (keys_[next].bits != keys_[first].bits || keys_[next].text != keys_[first].text) {
      first = next;
      continue;
    }
    Check(FieldRun(places[keys_[first].place]), depth);
    places[keys_[first].place] = std::exchange(places[keys_[next].place], {});
  }
  const auto is_gone = [](const FieldValue& entry) { return entry.field == nullptr; };
  return {places, std::remove_if(places, EndOf(distinct), is_gone)};
}

void Scanner::Check(FieldRun message, int depth) {
  ForEachField(Fields(message, depth), [&](FieldRun run) {
    const PlanField& field = run.field();
    if (!field.repeated) {
      if (field.message != nullptr) Check(run, depth + 1);
      return;
    }
    for (const FieldValue& value : run) {
      if (field.message != nullptr) Check(FieldRun(value), depth + 1);
      if (field.wire == kVarint && value.data != nullptr) CountVarints(value.bytes());
    }
  });
}

void Scanner::NoteUnknown(size_t index) {
  if (strict_) throw WrongType("it has a field that " + plan_.root().full_name + " does not");
  first_unknown_ = index;
}

void CheckMessages(Scanner& scanner, const Records& records) {
  scanner.ForEach(records, [&](size_t, FieldRun message) { scanner.Check(message, 0); });
}

}  // namespace tfrkit
