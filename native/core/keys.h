// Numbers the distinct keys of a run of records, so that work on a key is done once.
#pragma once

#include <vector>

#include "core/bytes.h"

namespace tfrkit {

struct Key {
  ByteView name;  // Borrowed from the first record that had it.
  bool is_list = false;
  bool selected = true;
  uint32_t next = 0;  // The key that followed this one last time.
  // The parser's note of the last record that had this key, and of where it put the feature.
  uint32_t seen_in = 0;
  uint32_t position = 0;
};

TFRKIT_INLINE bool SameBytes(ByteView a, ByteView b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  if (size < 8 || size > 24) return size == 0 || std::memcmp(a.data(), b.data(), size) == 0;
  const auto differs = [&](size_t at) { return Load<uint64_t>(&a[at]) ^ Load<uint64_t>(&b[at]); };
  return (differs(0) | differs(size / 2 - 4) | differs(size - 8)) == 0;
}

class KeyTable {
 public:
  size_t size() const { return keys_.size(); }
  Key& operator[](size_t id) { return keys_[id]; }
  const Key& operator[](size_t id) const { return keys_[id]; }

  // The key's id; a new key's is the size that the table had. Records mostly repeat their keys
  // in one order, so the key that came after the last one is tried first.
  TFRKIT_INLINE uint32_t Intern(ByteView name, bool is_list) {
    if (TFRKIT_LIKELY(!keys_.empty())) {
      const uint32_t guess = keys_[last_].next;
      if (TFRKIT_LIKELY(Is(guess, name, is_list))) return last_ = guess;
    }
    const uint32_t id = Find(name, is_list);
    keys_[last_].next = id;
    return last_ = id;
  }

 private:
  TFRKIT_INLINE bool Is(uint32_t id, ByteView name, bool is_list) const {
    return SameBytes(keys_[id].name, name) && keys_[id].is_list == is_list;
  }
  uint32_t Find(ByteView name, bool is_list);
  uint32_t& Slot(ByteView name, bool is_list);

  std::vector<Key> keys_;
  std::vector<uint32_t> slots_;  // Open addressing: an id plus one, or 0 if free.
  uint32_t last_ = 0;
};

}  // namespace tfrkit
