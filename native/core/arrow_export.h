#pragma once

#include <memory>

#include "core/arrow_abi.h"
#include "core/columns.h"

namespace tfrkit {

// A struct array over the columns' own buffers, which it keeps alive until it is released. Each
// child is list<int64>, list<float>, list<large_binary> or null, with one more list around a
// feature list's. What is absent or has no kind is null.
ArrowArray ExportColumns(const std::shared_ptr<const Columns>& columns);

}  // namespace tfrkit
