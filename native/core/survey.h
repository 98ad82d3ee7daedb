// What each feature holds in a run of records, found without decoding its values unless asked.
#pragma once

#include <array>
#include <memory>

#include "core/gathered.h"
#include "core/parser.h"

namespace tfrkit {

struct Range {
  size_t least = SIZE_MAX;
  size_t most = 0;

  bool empty() const { return least > most; }
  void Add(size_t value) {
    if (value < least) least = value;
    if (value > most) most = value;
  }
};

constexpr size_t kHeadBytes = 20;

// For a feature list, all but `present` and `steps` are about its steps.
struct Tally {
  std::string name;
  bool is_list = false;
  size_t present = 0;
  size_t no_kind = 0;
  size_t empty = 0;
  Range lengths;
  Range steps;
  std::array<std::optional<size_t>, 4> first_with_kind;  // A record's index, by Kind.
  size_t text_values = 0;                                // Those in UTF-8, but for the empty ones.
  // How each of the others starts, padded with 0xFF to kHeadBytes. Repeats may be left out.
  std::string binary_heads;
  // In place of those two, if asked for.
  std::shared_ptr<Gathered> gathered;
};

// A schema has a Python object and a column for each.
constexpr size_t kMaxFeatures = 100'000;

// Gives at most one more than kMaxFeatures, which tells the caller that there are too many.
std::vector<Tally> Survey(Parser& parser, const Records& records, bool gather);

}  // namespace tfrkit
