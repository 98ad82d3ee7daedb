#pragma once

#include <memory>

#include "bindings/python.h"
#include "core/columns.h"

namespace tfrkit {

struct SharedColumns {
  // Shared, because Arrow's consumers release their part on any thread, without the GIL.
  std::shared_ptr<const Columns> decoded;
  // What borrowed bytes values point into.
  nb::object chunk;
  std::shared_ptr<Parser> parser;
};

}  // namespace tfrkit
