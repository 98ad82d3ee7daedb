#include "core/buffer.h"

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace tfrkit {
namespace {

// The pool holds blocks whose size is a power of two in this range.
constexpr int kSmallestBits = 15;
constexpr int kLargestBits = 25;
constexpr size_t kPoolBytes = 256 << 20;
constexpr size_t kSlots = 64;

// Without a lock, so that a fork can never inherit one that is held.
std::atomic<char*> pool[kLargestBits - kSmallestBits + 1][kSlots];
std::atomic<size_t> pooled_bytes;

bool IsPooled(size_t size) { return size >= (1 << kSmallestBits) && size <= (1 << kLargestBits); }
int Bits(size_t size) { return 64 - __builtin_clzll(size - 1); }

void* NewBlock(size_t size) {
#if defined(__linux__)
  constexpr size_t kHugePageBytes = 2 << 20;
  if (size >= kHugePageBytes) {
    void* block = nullptr;
    if (posix_memalign(&block, kHugePageBytes, size) == 0) madvise(block, size, MADV_HUGEPAGE);
    return block;
  }
#endif
  return std::malloc(size);
}

char* Allocate(size_t size) {
  if (IsPooled(size)) {
    for (auto& slot : pool[Bits(size) - kSmallestBits]) {
      if (slot.load(std::memory_order_relaxed) == nullptr) continue;
      if (char* block = slot.exchange(nullptr)) {
        pooled_bytes -= size;
        return block;
      }
    }
  }
  void* block = NewBlock(size);
  if (block == nullptr) throw std::bad_alloc();
  return static_cast<char*>(block);
}

void Release(char* block, size_t size) {
  if (IsPooled(size) && pooled_bytes + size <= kPoolBytes) {
    for (auto& slot : pool[Bits(size) - kSmallestBits]) {
      char* empty = nullptr;
      if (slot.load(std::memory_order_relaxed) == nullptr &&
          slot.compare_exchange_strong(empty, block)) {
        pooled_bytes += size;
        return;
      }
    }
  }
  std::free(block);
}

}  // namespace

Buffer::~Buffer() {
  if (data_ != nullptr) Release(data_, limit_ - data_);
}

void Buffer::Grow(size_t count) {
  const size_t held = size();
  size_t capacity = std::max(held + count, 2 * held);
  if (IsPooled(capacity)) capacity = size_t{1} << Bits(capacity);
  Buffer larger;
  larger.data_ = Allocate(capacity);
  larger.end_ = Put(larger.data_, view());
  larger.limit_ = larger.data_ + capacity;
  *this = std::move(larger);
}

}  // namespace tfrkit
