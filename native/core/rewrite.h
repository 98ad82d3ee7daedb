// Records written again from their parsed form.
#pragma once

#include "core/parser.h"

namespace tfrkit {

// With only the selected features. A record that has no others is copied as it is.
Payloads Project(Parser& parser, const Records& records);

// So that equal messages have equal bytes. All NaNs count as equal.
Payloads Canonicalize(Parser& parser, const Records& records);

}  // namespace tfrkit
