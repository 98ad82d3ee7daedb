// Messages as Arrow columns: a struct for each message, a list or map for each repeated field.
#pragma once

#include "core/arrow_abi.h"
#include "messages/scanner.h"

namespace tfrkit {

// A struct with a row for each record, and a child for each shown field. The plan must be a tree
// but for its opaque fields. An unset field is null if it has presence, and else its default.
ArrowArray MessagesToArrow(Scanner& scanner, const Records& records);

}  // namespace tfrkit
