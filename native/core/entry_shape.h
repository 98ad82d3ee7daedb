// The parser's quickest shortcut: an entry that is laid out as an earlier one of its key was.
#pragma once

#include <algorithm>

#include "core/values.h"

namespace tfrkit {

// The head of an entry under 128 bytes that holds one packed run or one bytes value:
//
//   0a SIZE+NAME+8  0a NAME name  12 SIZE+4  kind's tag SIZE+2  0a SIZE  values
//
// A feature list of one such step has one more tag and length. For one key and kind, the head is
// a constant with SIZE added to its lengths.
class EntryShape {
 public:
  // Takes the shape of a valid entry, which it borrows, if that has this layout. Until then it
  // matches nothing.
  TFRKIT_INLINE void Learn(ByteView entry, ByteView name, bool is_list, Kind kind) {
    if (entry.size() < 130 && kind != kind_ && kind != Kind::kNone)
      Take(entry, name, is_list, kind);
  }

  // If the entry at `at` has this shape, gives its values and moves past it.
  TFRKIT_INLINE bool Read(const char*& at, const char* end, Values& values) const {
    const size_t left = end - at, head = head_;
    if (left < reach_) return false;
    const uint8_t size = Byte(at + head - 1);
    const Bytes sizes = Bytes{} + size;
    const auto wrong =
        Words((front_.Differences(at, sizes) & within_head_) |
              (back_.Differences(at + reach_ - sizeof(Bytes), sizes) & within_head_));
    if ((wrong[0] | wrong[1] | (size & fraction_)) != 0 || size > most_ || left < head + size) {
      return false;
    }
    if (!TFRKIT_LIKELY(head <= 2 * sizeof(Bytes)) && !HasRestOfName(at)) return false;
    values.data = {at + head - kept_, size + kept_};
    values.kind = kind_;
    at += head + size;
    return true;
  }

 private:
  using Bytes = uint8_t __attribute__((vector_size(16)));
  using Words = uint64_t __attribute__((vector_size(16)));

  // Sixteen bytes of the head as they would be with no values, and which of them are lengths.
  struct Pattern {
    Bytes of_empty = {};
    Bytes is_length = {};

    TFRKIT_INLINE Bytes Differences(const char* at, Bytes sizes) const {
      return ((sizes & is_length) + of_empty) ^ Load<Bytes>(at);
    }
  };

  void Take(ByteView entry, ByteView name, bool is_list, Kind kind);
  bool HasRestOfName(const char* at) const;

  Pattern front_;
  Pattern back_;
  Bytes within_head_ = {};
  const char* entry_ = nullptr;
  size_t head_ = 0;
  size_t reach_ = SIZE_MAX;  // The bytes that the patterns cover.
  size_t kept_ = 0;          // A bytes value keeps its tag and length.
  uint8_t most_ = 0;
  uint8_t fraction_ = 0;  // The bits that a whole number of values does not have.
  Kind kind_ = Kind::kNone;
};

}  // namespace tfrkit
