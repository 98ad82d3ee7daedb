// Growable bytes that are never cleared. Large blocks are reused, since touching fresh pages
// costs more than decoding into them.
#pragma once

#include <utility>
#include <vector>

#include "core/bytes.h"

namespace tfrkit {

class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
    return *this;
  }
  ~Buffer();

  char* data() const { return data_; }
  size_t size() const { return end_ - data_; }
  size_t spare() const { return limit_ - end_; }
  ByteView view() const { return {data_, size()}; }
  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

  // Where `count` more bytes may be written. `Commit` then says where they ended.
  TFRKIT_INLINE char* Room(size_t count) {
    if (!TFRKIT_LIKELY(spare() >= count)) Grow(count);
    return end_;
  }
  void Commit(char* end) { end_ = end; }
  void Clear() { end_ = data_; }

  TFRKIT_INLINE void Append(ByteView bytes) { Commit(Put(Room(bytes.size()), bytes)); }
  template <typename T>
  TFRKIT_INLINE void Push(T value) {
    Store(Room(sizeof value), value);
    end_ += sizeof value;
  }

 private:
  void Grow(size_t count);

  char* data_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

// Hands out empty buffers, whose bytes stay where they are until `Reset`.
class Scratch {
 public:
  // The reference lasts until the next call.
  Buffer& Next() {
    if (used_ == buffers_.size()) buffers_.emplace_back();
    buffers_[used_].Clear();
    return buffers_[used_++];
  }
  void Reset() { used_ = 0; }

 private:
  std::vector<Buffer> buffers_;
  size_t used_ = 0;
};

}  // namespace tfrkit
