// Messages in the proto3 JSON mapping, as Java's printer and so tfreader write it.
#pragma once

#include "messages/scanner.h"

namespace tfrkit {

// A value that is left for the caller to write: an opaque one, or a map's key that is not UTF-8.
struct JsonHole {
  size_t offset;
  size_t record;
  uint32_t field;
  std::string bytes;
};

struct JsonLines {
  Buffer text;
  std::vector<JsonHole> holes;
};

JsonLines WriteJsonLines(Scanner& scanner, const Records& records);

}  // namespace tfrkit
