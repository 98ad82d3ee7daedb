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

uint32_t& KeyTable::Slot(ByteView name, bool is_list) {
  for (size_t at = Hash(name);; ++at) {
    uint32_t& slot = slots_[at & (slots_.size() - 1)];
    if (slot == 0 || Is(slot - 1, name, is_list)) return slot;
  }
}

uint32_t KeyTable::Find(ByteView name, bool is_list) {
  if (4 * keys_.size() >= slots_.size()) {
    slots_.assign(std::max<size_t>(256, 2 * slots_.size()), 0);
    for (uint32_t id = 0; id < keys_.size(); ++id) Slot(keys_[id].name, keys_[id].is_list) = id + 1;
  }
  uint32_t& slot = Slot(name, is_list);
  if (slot == 0) {
    keys_.push_back({name, is_list});
    slot = keys_.size();
  }
  return slot - 1;
}

}  // namespace tfrkit
