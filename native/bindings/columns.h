#pragma once

#include <memory>

#include "bindings/python.h"
#include "core/arrow_abi.h"
#include "core/columns.h"

namespace tfrkit {

struct SharedColumns {
  // Shared, because Arrow's consumers release their part on any thread, without the GIL.
  std::shared_ptr<const Columns> decoded;
  // What borrowed bytes values point into.
  nb::object chunk;
  std::shared_ptr<Parser> parser;
};

// An `arrow_array` capsule, which takes the array over.
nb::capsule ToCapsule(const ArrowArray& exported);

}  // namespace tfrkit
