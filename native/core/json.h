// Records as JSON Lines.
#pragma once

#include "core/parser.h"

namespace tfrkit {

enum class JsonForm {
  kNested,  // {"features":{"feature":{"a":{"int64List":{"value":[1]}}}}}
  kFlat,    // {"a":[1]}
  kExact,   // As flat, with null for no kind and tags for what JSON cannot say.
};

Buffer WriteJson(Parser& parser, const Records& records, JsonForm form);

}  // namespace tfrkit
