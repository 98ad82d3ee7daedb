// Numbers the distinct keys of a run of records, so that work on a key is done once.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "core/entry_shape.h"

namespace tfrkit {

struct Key {
  ByteView name;  // Borrowed from the first record that had it.
  uint32_t id = 0;
  bool is_list = false;
  bool selected = true;
  bool needs_kind = false;  // Only its values can show that the record is not some other message.
  // The parser's note of the last record that had this key, and of where it put the feature.
  uint32_t seen_in = 0;
  uint32_t position = 0;
  // Records mostly repeat their keys in one order, and leave some out. These are two keys that
  // have followed this one, or else the table's start.
  std::array<Key*, 2> next = {};
  EntryShape shape = {};
};

class KeyTable {
 public:
  KeyTable() { start_.next = {&start_, &start_}; }
  KeyTable(const KeyTable&) = delete;

  size_t size() const { return keys_.size(); }
  const Key& operator[](size_t id) const { return *keys_[id]; }

  // Stands before a record's first key. It has no id, and no entry has its shape.
  Key& start() { return start_; }

  // The key that follows `last` now. A new one's id is the size that the table had.
  TFRKIT_INLINE Key& Intern(Key& last, ByteView name, bool is_list) {
    Key& guess = *last.next[0];
    if (TFRKIT_LIKELY(Is(guess, name, is_list) && &guess != &start_)) return guess;
    last.next = {&Find(name, is_list), &guess};
    return *last.next[0];
  }

 private:
  TFRKIT_INLINE static bool Is(const Key& key, ByteView name, bool is_list) {
    return SameBytes(key.name, name) && key.is_list == is_list;
  }
  Key& Find(ByteView name, bool is_list);
  Key*& Slot(ByteView name, bool is_list);

  Key start_;
  std::vector<std::unique_ptr<Key>> keys_;
  std::vector<Key*> slots_;  // Open addressing.
};

}  // namespace tfrkit
