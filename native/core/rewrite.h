// Records written again from their parsed form.
#pragma once

#include <map>
#include <string>

#include "core/parser.h"

namespace tfrkit {

// With only the selected features. A record that has no others is copied as it is.
Payloads Project(Parser& parser, const Records& records);

using Names = std::map<std::string, std::string, std::less<>>;

// With the selected features, each under its new name if it has one.
Payloads Rename(Parser& parser, const Records& records, const Names& names);

// So that equal messages have equal bytes. All NaNs count as equal.
Payloads Canonicalize(Parser& parser, const Records& records);

}  // namespace tfrkit
