#include "core/gathered.h"

namespace tfrkit {

uint32_t& StringCounts::Slot(uint64_t hash) {
  for (size_t at = hash;; ++at) {
    uint32_t& slot = slots_[at & (slots_.size() - 1)];
    if (slot == 0 || hashes[slot - 1] == hash) return slot;
  }
}

void StringCounts::Add(ByteView value) {
  if (2 * hashes.size() >= slots_.size()) {
    slots_.assign(slots_.empty() ? 4 : 4 * slots_.size(), 0);
    for (size_t i = 0; i < hashes.size(); ++i) Slot(hashes[i]) = i + 1;
  }
  const uint64_t hash = std::hash<ByteView>{}(value);
  uint32_t& slot = Slot(hash);
  if (slot == 0) {
    hashes.push_back(hash);
    counts.push_back(0);
    sizes.push_back(value.size());
    labels.append(value.substr(0, kLabelBytes + 1));
    slot = hashes.size();
  }
  ++counts[slot - 1];
}

}  // namespace tfrkit
