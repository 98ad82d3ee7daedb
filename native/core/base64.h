#pragma once

#include "core/buffer.h"

namespace tfrkit {

// Standard alphabet, padded.
void AppendBase64(ByteView bytes, Buffer& out);

}  // namespace tfrkit
