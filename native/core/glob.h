#pragma once

#include "core/bytes.h"

namespace tfrkit {

// Whether `name` fits a pattern of `*`, `?` and `[set]`, as in fnmatch(3) with FNM_NOESCAPE, which
// Windows lacks. A character is one of UTF-8 if both are that, and otherwise a byte.
bool MatchesGlob(ByteView pattern, ByteView name);

}  // namespace tfrkit
