// Messages written again as protobuf writes them, without their hidden and unknown fields.
#pragma once

#include "messages/scanner.h"

namespace tfrkit {

void AppendSerialized(Scanner& scanner, FieldRun message, int depth, Buffer& out);

Payloads SerializeMessages(Scanner& scanner, const Records& records);

}  // namespace tfrkit
