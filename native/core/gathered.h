// One feature's values over a run of records, as statistics take them.
#pragma once

#include <string>
#include <vector>

#include "core/values.h"

namespace tfrkit {

// Of a longer value, one byte more is kept, which shows that it was cut.
constexpr size_t kLabelBytes = 256;

// Counts bytes values, which it tells apart by a 64-bit hash that is the same in every run.
class StringCounts {
 public:
  void Add(ByteView value);

  // For each distinct value, in the order met.
  std::vector<uint64_t> hashes;
  std::vector<int64_t> counts, sizes;
  std::string labels;  // End to end.

 private:
  uint32_t& Slot(uint64_t hash);

  std::vector<uint32_t> slots_;  // One more than an index, or 0.
};

struct Gathered {
  TFRKIT_INLINE void Add(Values values, size_t length) {
    if (values.kind == Kind::kBytes) {
      ForEachBytes(values.data, [&](ByteView value) { strings.Add(value); });
    } else if (values.kind == Kind::kFloat) {
      floats.Append(values.data);
    } else {
      auto* room = reinterpret_cast<int64_t*>(ints.Room(length * sizeof(int64_t)));
      ints.Commit(reinterpret_cast<char*>(DecodeVarints(values.data, room)));
    }
  }

  TFRKIT_INLINE void AddRecord(int64_t length) {
    if (runs.empty() || runs.back().length != length) runs.push_back({length, 0});
    ++runs.back().records;
    ++records;
  }

  // Records in a row that have the same number of values, as most do.
  struct Run {
    int64_t length;
    size_t records;
  };
  std::vector<Run> runs;
  size_t records = 0;
  Buffer ints, floats;
  StringCounts strings;
};

}  // namespace tfrkit
