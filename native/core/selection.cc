#include "core/selection.h"

#include <fnmatch.h>

#include <algorithm>

namespace tfrkit {

bool Selection::Matches(ByteView name) const {
  // fnmatch would stop at a NUL.
  std::string text(name);
  std::replace(text.begin(), text.end(), '\0', '\1');
  bool any = false;
  for (size_t i = 0; i < patterns_.size(); ++i) {
    const std::string& pattern = patterns_[i];
    const bool is_glob = pattern.find_first_of("*?[") != std::string::npos;
    if (pattern == name || (is_glob && fnmatch(pattern.c_str(), text.c_str(), FNM_NOESCAPE) == 0)) {
      matched_[i] = any = true;
    }
  }
  return !(excluded_ && excluded_->Matches(name)) && any;
}

std::vector<std::string> Selection::Unmatched() const {
  std::vector<std::string> unmatched;
  for (size_t i = 0; i < patterns_.size(); ++i) {
    if (!matched_[i]) unmatched.push_back(patterns_[i]);
  }
  return unmatched;
}

}  // namespace tfrkit
