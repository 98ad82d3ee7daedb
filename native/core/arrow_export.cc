#include "core/arrow_export.h"

#include <algorithm>

namespace tfrkit {
namespace {

// What one exported array owns. A consumer may move a child out and release it on its own.
struct Node {
  std::shared_ptr<const void> owner;
  Buffer validity;
  std::vector<const void*> buffers;
  ArrowArrays children;
  std::vector<ArrowArray*> child_pointers;
};

void Release(ArrowArray* array) {
  delete static_cast<Node*>(array->private_data);
  array->release = nullptr;
}

class Exporter {
 public:
  explicit Exporter(const std::shared_ptr<const Columns>& columns) : columns_(columns) {}

  ArrowArray Struct() const {
    ArrowArrays children;
    for (const Column& column : columns_->columns) {
      children.Add(column.spec.is_list
                       ? List(column.states, column.row_splits,
                              Features(column, column.step_states, column.step_splits))
                       : Features(column, column.states, column.row_splits));
    }
    return Array(columns_->rows, 0, {nullptr}, std::move(children));
  }

 private:
  ArrowArray Features(const Column& column, const Buffer& states, const Buffer& splits) const {
    if (column.spec.kind == Kind::kNone) return Array(states.size(), states.size(), {});
    std::vector<const void*> buffers = {nullptr, column.values.data()};
    if (column.spec.kind == Kind::kBytes) {
      buffers.insert(buffers.begin() + 1, column.byte_splits.data());
    }
    return List(states, splits, Array(column.value_count, 0, std::move(buffers)));
  }

  ArrowArray List(const Buffer& states, const Buffer& splits, ArrowArray items) const {
    const size_t length = states.size();
    const State* state = states.as<State>();
    const size_t nulls = length - std::count(state, state + length, kPresent);
    Buffer validity;
    for (size_t first = 0; nulls > 0 && first < length; first += 8) {
      uint8_t bits = 0;
      for (size_t i = first; i < std::min(first + 8, length); ++i) {
        bits |= (state[i] == kPresent) << (i - first);
      }
      validity.Push(bits);
    }
    ArrowArrays children;
    children.Add(items);
    ArrowArray list = Array(length, nulls, {validity.data(), splits.data()}, std::move(children));
    static_cast<Node*>(list.private_data)->validity = std::move(validity);
    return list;
  }

  ArrowArray Array(size_t length, size_t nulls, std::vector<const void*> buffers,
                   ArrowArrays children = {}) const {
    return MakeArrowArray(columns_, length, nulls, std::move(buffers), std::move(children));
  }

  const std::shared_ptr<const Columns>& columns_;
};

}  // namespace

ArrowArrays::~ArrowArrays() {
  for (ArrowArray& array : arrays) {
    if (array.release != nullptr) array.release(&array);
  }
}

ArrowArray MakeArrowArray(std::shared_ptr<const void> owner, size_t length, size_t nulls,
                          std::vector<const void*> buffers, ArrowArrays children) {
  auto* node = new Node{std::move(owner), {}, std::move(buffers), std::move(children), {}};
  for (ArrowArray& child : node->children.arrays) node->child_pointers.push_back(&child);
  ArrowArray array{};
  array.length = length;
  array.null_count = nulls;
  array.n_buffers = node->buffers.size();
  array.buffers = node->buffers.data();
  array.n_children = node->child_pointers.size();
  array.children = node->child_pointers.data();
  array.release = Release;
  array.private_data = node;
  return array;
}

ArrowArray ExportColumns(const std::shared_ptr<const Columns>& columns) {
  return Exporter(columns).Struct();
}

}  // namespace tfrkit
