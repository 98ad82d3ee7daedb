// A shortcut for lists of small messages of numbers, such as points: neighbours mostly have the
// same fields at the same offsets, and can then be read a column at a time.
#pragma once

#include <array>

#include "messages/plan.h"

namespace tfrkit {

class NumberLayout {
 public:
  struct Place {
    const PlanField* field;
    size_t offset;
  };

  // False unless the message is short and has only single numbers, each once and in order, whose
  // meaning depends neither on their values nor on each other.
  bool Learn(const PlanType& type, ByteView message);

  // Whether another message has the same tags in the same places, and varints as long.
  TFRKIT_INLINE bool Fits(ByteView message) const {
    const size_t size = model_.size();
    if (message.size() != size) return false;
    const auto differs = [&](auto word, size_t at) -> uint64_t {
      using Word = decltype(word);
      return (Load<Word>(&message[at]) ^ Load<Word>(&model_[at])) & Load<Word>(&mask_[at]);
    };
    uint64_t any = 0;
    if (size < 8) {
      for (size_t at = 0; at < size; ++at) any |= differs(uint8_t{}, at);
      return any == 0;
    }
    for (size_t at = 0; at + 8 < size; at += 8) any |= differs(uint64_t{}, at);
    return (any | differs(uint64_t{}, size - 8)) == 0;
  }

  // Of the shown fields' values.
  const Place* begin() const { return places_.data(); }
  const Place* end() const { return places_.data() + count_; }

 private:
  static constexpr size_t kMostBytes = 128;

  ByteView model_;
  std::array<char, kMostBytes> mask_;
  std::array<Place, kMostBytes / 2> places_;
  size_t count_ = 0;
};

}  // namespace tfrkit
