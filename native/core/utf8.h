#pragma once

#include "core/bytes.h"

namespace tfrkit {

// Whether `bytes` is UTF-8 in the strict sense: no surrogates, and no overlong forms.
bool IsUtf8(ByteView bytes);

}  // namespace tfrkit
