#include "core/message.h"

#include <algorithm>

namespace tfrkit {
namespace {

bool IsPacked(Values values) { return values.kind != Kind::kBytes && !values.data.empty(); }

size_t ListSize(Values values) {
  return IsPacked(values) ? FieldSize(values.data.size()) : values.data.size();
}

size_t FeatureSize(Values values) {
  return values.kind == Kind::kNone ? 0 : FieldSize(ListSize(values));
}

char* PutFeature(char* out, Values values) {
  if (values.kind == Kind::kNone) return out;
  out = PutFieldHeader(out, static_cast<uint32_t>(values.kind), ListSize(values));
  if (IsPacked(values)) out = PutFieldHeader(out, 1, values.data.size());
  return Put(out, values.data);
}

}  // namespace

// Sorts and measures the entries. Returns the size of their map.
size_t Message::Arrange(std::vector<Entry>& entries, bool is_list) const {
  const auto is_out_of_order = [](const Entry& a, const Entry& b) {
    const bool differ_at_once = !a.name.empty() && !b.name.empty() && a.name[0] != b.name[0];
    return differ_at_once ? Byte(a.name.data()) > Byte(b.name.data()) : a.name >= b.name;
  };
  if (std::adjacent_find(entries.begin(), entries.end(), is_out_of_order) != entries.end()) {
    std::sort(entries.begin(), entries.end(), [](auto& a, auto& b) { return a.name < b.name; });
    const auto repeated = std::adjacent_find(entries.begin(), entries.end(), is_out_of_order);
    if (repeated != entries.end()) {
      throw BadRecord(FeatureLabel(repeated->name, is_list) + " is given twice");
    }
  }
  size_t total = 0;
  for (Entry& entry : entries) {
    for (size_t i = entry.begin; i != entry.end; ++i) {
      entry.value_size += is_list ? FieldSize(FeatureSize(values_[i])) : FeatureSize(values_[i]);
    }
    total += FieldSize(FieldSize(entry.name.size()) + FieldSize(entry.value_size));
  }
  return total;
}

char* Message::PutMap(char* out, const std::vector<Entry>& entries, bool is_list) const {
  for (const Entry& entry : entries) {
    out = PutFieldHeader(out, 1, FieldSize(entry.name.size()) + FieldSize(entry.value_size));
    out = Put(PutFieldHeader(out, 1, entry.name.size()), entry.name);
    out = PutFieldHeader(out, 2, entry.value_size);
    for (size_t i = entry.begin; i != entry.end; ++i) {
      if (is_list) out = PutFieldHeader(out, 1, FeatureSize(values_[i]));
      out = PutFeature(out, values_[i]);
    }
  }
  return out;
}

void Message::Write(Payloads& out) {
  const size_t features = Arrange(features_, false), lists = Arrange(lists_, true);
  // A SequenceExample has its second field even when that is empty, to be told from an Example.
  const size_t size = (features > 0 ? FieldSize(features) : 0) + (sequence_ ? FieldSize(lists) : 0);
  if (size > kMaxRecordBytes) throw BadRecord("the record is larger than the limit of 2 GiB");
  char* to = out.bytes.Room(size);
  if (features > 0) to = PutMap(PutFieldHeader(to, 1, features), features_, false);
  if (sequence_) to = PutMap(PutFieldHeader(to, 2, lists), lists_, true);
  out.bytes.Commit(to);
  out.EndOne();
  Clear();
}

void Message::Clear() {
  features_.clear();
  lists_.clear();
  values_.clear();
}

}  // namespace tfrkit
