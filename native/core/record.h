// A record's payload and place, and how a bad one is reported.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/buffer.h"

namespace tfrkit {

// Protobuf's own limit.
constexpr uint64_t kMaxRecordBytes = (uint64_t{1} << 31) - 1;
constexpr int64_t kNoOffset = -1;

// Borrows its payload.
struct Record {
  const char* data;
  uint32_t size;
  uint32_t source;  // Which of its holder's buffers and files it is from.
  int64_t number;
  int64_t offset;

  ByteView payload() const { return {data, size}; }
};

using Records = std::vector<Record>;

inline size_t PayloadBytes(const Records& records) {
  size_t total = 0;
  for (const Record& record : records) total += record.size;
  return total;
}

struct BadRecord : std::runtime_error {
  using std::runtime_error::runtime_error;
  size_t index = SIZE_MAX;
};

// The payload is not a message of the type asked for.
struct WrongType : BadRecord {
  using BadRecord::BadRecord;
};

// Calls `visit` with each index below `count`, and puts that index in a BadRecord that it throws,
// unless that names an earlier one.
template <typename Visit>
TFRKIT_INLINE void ForEachIndex(size_t count, Visit visit) {
  size_t index = 0;
  try {
    for (; index < count; ++index) visit(index);
  } catch (BadRecord& bad) {
    bad.index = std::min(bad.index, index);
    throw;
  }
}

// Payloads written one after another, and where each ends.
struct Payloads {
  Buffer bytes;
  std::vector<size_t> ends;

  void EndOne() { ends.push_back(bytes.size()); }
};

}  // namespace tfrkit
