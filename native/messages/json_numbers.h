// Numbers in the proto3 JSON mapping, with floats as Java writes them.
#pragma once

#include "messages/plan.h"

namespace tfrkit {

// An enum is written as its number.
void AppendJsonNumber(ValueType type, uint64_t bits, Buffer& out);

// Packed floats, each followed by a comma.
void AppendJsonFloats(ByteView packed, Buffer& out);

}  // namespace tfrkit
