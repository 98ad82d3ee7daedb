#pragma once

#include <memory>

#include "core/arrow_abi.h"
#include "core/columns.h"

namespace tfrkit {

// Releases the arrays that no consumer has moved out.
struct ArrowArrays {
  ArrowArrays() = default;
  ArrowArrays(ArrowArrays&&) = default;
  ~ArrowArrays();

  void Add(const ArrowArray& array) { arrays.push_back(array); }

  std::vector<ArrowArray> arrays;
};

// An array over buffers that `owner` keeps alive.
ArrowArray MakeArrowArray(std::shared_ptr<const void> owner, size_t length, size_t nulls,
                          std::vector<const void*> buffers, ArrowArrays children);

// A struct array over the columns' own buffers, which it keeps alive until it is released. Each
// child is list<int64>, list<float>, list<large_binary> or null, with one more list around a
// feature list's. What is absent or has no kind is null.
ArrowArray ExportColumns(const std::shared_ptr<const Columns>& columns);

}  // namespace tfrkit
