// The features that a caller asked for.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "core/bytes.h"

namespace tfrkit {

// Exact names or fnmatch globs. Safe to share between threads.
class Selection {
 public:
  // Whatever `excluded` matches is left out. It is borrowed.
  explicit Selection(std::vector<std::string> patterns, const Selection* excluded = nullptr)
      : patterns_(std::move(patterns)), excluded_(excluded), matched_(patterns_.size()) {}
  Selection(const Selection&) = delete;

  const std::vector<std::string>& patterns() const { return patterns_; }
  const Selection* excluded() const { return excluded_; }

  bool Matches(ByteView name) const;

  // The patterns that no name has matched so far.
  std::vector<std::string> Unmatched() const;

 private:
  std::vector<std::string> patterns_;
  const Selection* excluded_;
  mutable std::vector<std::atomic<bool>> matched_;
};

}  // namespace tfrkit
