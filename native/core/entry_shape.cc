#include "core/entry_shape.h"

namespace tfrkit {

void EntryShape::Take(ByteView entry, ByteView name, bool is_list, Kind kind) {
  const size_t after_name = 4 + name.size(), fields = is_list ? 4 : 3;
  const ByteView head = entry.substr(0, after_name + 2 * fields);
  if (name.data() != entry.data() + 4 || head.size() < after_name + 2 * fields) return;
  for (size_t i = 0, at = after_name; i < fields; ++i, at += 2) {
    const uint32_t number = i == 0 ? 2 : i == fields - 2 ? static_cast<uint32_t>(kind) : 1;
    const bool runs_to_end = Byte(&head[at + 1]) == entry.size() - at - 2;
    if (Byte(&head[at]) != Tag(number, kDelimited) || !runs_to_end) return;
  }
  entry_ = head.data();
  head_ = head.size();
  reach_ = std::max(head_, sizeof(Bytes));
  kept_ = kind == Kind::kBytes ? 2 : 0;
  most_ = 129 - head_;
  fraction_ = kind == Kind::kFloat ? sizeof(float) - 1 : 0;
  kind_ = kind;
  const auto describe = [&](Pattern& pattern, size_t first) {
    for (size_t i = 0, at = first; i < sizeof(Bytes) && at < head_; ++i, ++at) {
      const bool is_length = at == 1 || (at > after_name && (at - after_name) % 2 == 1);
      pattern.of_empty[i] = head[at] - (is_length ? head.back() : 0);
      pattern.is_length[i] = is_length ? 0xff : 0;
      within_head_[i] = 0xff;
    }
  };
  describe(front_, 0);
  describe(back_, reach_ - sizeof(Bytes));
}

bool EntryShape::HasRestOfName(const char* at) const {
  return std::memcmp(at + sizeof(Bytes), entry_ + sizeof(Bytes), head_ - 2 * sizeof(Bytes)) == 0;
}

}  // namespace tfrkit
