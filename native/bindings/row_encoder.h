#pragma once

#include "bindings/python.h"
#include "core/encoder.h"

namespace tfrkit {

// Gives the encoder one dict's features. Arrays and nested lists are flattened, str is UTF-8,
// None is no kind, and the keys of nested dicts are joined by "/". Throws BadRecord.
void AddRow(nb::handle row, Encoder& encoder);

}  // namespace tfrkit
