#include "core/keys.h"

#include <algorithm>

namespace tfrkit {
namespace {

size_t Hash(ByteView name) {
  uint64_t hash = name.size();
  const auto mix = [&](uint64_t word) {
    const __uint128_t product = __uint128_t{hash ^ word} * 0x9e3779b97f4a7c15;
    hash = static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  };
  if (name.size() < 8) {
    uint64_t word = 0;
    for (const char byte : name) word = (word | Byte(&byte)) << 8;
    mix(word);
    return hash;
  }
  for (size_t at = 0; at + 8 < name.size(); at += 8) mix(Load<uint64_t>(&name[at]));
  mix(Load<uint64_t>(End(name) - 8));
  return hash;
}

}  // namespace

Key*& KeyTable::Slot(ByteView name, bool is_list) {
  for (size_t at = Hash(name);; ++at) {
    Key*& slot = slots_[at & (slots_.size() - 1)];
    if (slot == nullptr || Is(*slot, name, is_list)) return slot;
  }
}

Key& KeyTable::Find(ByteView name, bool is_list) {
  if (4 * keys_.size() >= slots_.size()) {
    slots_.assign(std::max<size_t>(128, 2 * slots_.size()), nullptr);
    for (const auto& key : keys_) Slot(key->name, key->is_list) = key.get();
  }
  Key*& slot = Slot(name, is_list);
  if (slot == nullptr) {
    slot = keys_.emplace_back(new Key{name, static_cast<uint32_t>(keys_.size()), is_list}).get();
    slot->next = {&start_, &start_};
  }
  return *slot;
}

}  // namespace tfrkit
