// The layout of records in a file.
//
// TFRecord:  u64 length, u32 checksum of the length, payload, u32 checksum of the payload.
// Delimited: varint length, payload.
#pragma once

#include <optional>

#include "core/record.h"

namespace tfrkit {

constexpr size_t kHeaderBytes = 12;
constexpr size_t kFooterBytes = 4;

enum class Layout { kChecked, kUnchecked, kDelimited };

enum class Stop {
  kMore,     // The next record is not all there.
  kFull,     // The run is long enough.
  kHeader,   // The next header is damaged.
  kPayload,  // The next payload fails its checksum.
  kLimit,    // The next record is over kMaxRecordBytes.
};

struct ScanResult {
  Records records;
  size_t used = 0;
  Stop stop = Stop::kMore;
  uint64_t next_size = 0;  // Of the record at `used`, with its framing; 0 if unknown.
};

// Finds the whole records at the front of `bytes`, up to about a megabyte of them. They borrow
// from `bytes`, and count on from `number` and `offset`.
ScanResult ScanRecords(ByteView bytes, Layout layout, int64_t number, int64_t offset);

// The payload's length, if `bytes` starts with a header whose checksum holds.
std::optional<uint64_t> HeaderLength(ByteView bytes);

// The offset of the first such header that is within the limit.
std::optional<size_t> FindHeader(ByteView bytes);

// The records as the bytes of a TFRecord file.
Buffer Frame(const Records& records);

}  // namespace tfrkit
