#include "core/entry_shape.h"

namespace tfrkit {

void EntryShape::Take(ByteView head, Kind kind) {
  entry_ = head.data();
  head_ = head.size();
  reach_ = std::max(head_, sizeof(Bytes));
  kept_ = kind == Kind::kBytes ? 2 : 0;
  most_ = 129 - head_;
  fraction_ = kind == Kind::kFloat ? sizeof(float) - 1 : 0;
  kind_ = kind;
  const auto describe = [&](Pattern& pattern, size_t first) {
    for (size_t i = 0, at = first; i < sizeof(Bytes) && at < head_; ++i, ++at) {
      const bool is_length = at == 1 || at == head_ - 5 || at == head_ - 3 || at == head_ - 1;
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
