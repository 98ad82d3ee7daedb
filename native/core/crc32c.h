// CRC32C, masked as TFRecord stores it.
#pragma once

#include "core/bytes.h"

namespace tfrkit {

uint32_t MaskedCrc(ByteView bytes);

// The checksum of a record's eight-byte length.
uint32_t MaskedCrcOfLength(uint64_t length);

// The inverse of that: exactly one length below 2^32 has each checksum.
uint32_t LengthForMaskedCrc(uint32_t masked);

}  // namespace tfrkit
