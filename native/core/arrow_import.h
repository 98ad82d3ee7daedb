#pragma once

#include "core/arrow_abi.h"
#include "core/encoder.h"

namespace tfrkit {

// One record for each row of a struct array. A column is null, int64, float, binary or string, or
// a list of one of those; a list of lists or of nulls is a SequenceExample's feature list.
//
// A null is absent, unless its column's flag is set or a last column `_tfrkit_no_kind` names it.
// Throws BadRecord, and std::invalid_argument for any other type.
Payloads EncodeArrow(Encoder& encoder, const ArrowSchema& schema, const ArrowArray& batch,
                     const std::vector<bool>& null_is_no_kind);

}  // namespace tfrkit
