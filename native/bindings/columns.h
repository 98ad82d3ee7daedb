#pragma once

#include <memory>

#include "core/columns.h"

namespace tfrkit {

// Shared, because Arrow's consumers release their part on any thread, without the GIL.
struct SharedColumns {
  std::shared_ptr<const Columns> decoded;
};

}  // namespace tfrkit
