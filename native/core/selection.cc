#include "core/selection.h"

#include "core/glob.h"

namespace tfrkit {

bool Selection::Matches(ByteView name) const {
  bool any = false;
  for (size_t i = 0; i < patterns_.size(); ++i) {
    const std::string& pattern = patterns_[i];
    const bool is_glob = pattern.find_first_of("*?[") != std::string::npos;
    if (pattern == name || (is_glob && MatchesGlob(pattern, name))) {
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
