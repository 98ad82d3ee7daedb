// Decodes records into columns laid out as Arrow's lists are.
#pragma once

#include "core/parser.h"

namespace tfrkit {

struct ColumnSpec {
  std::string name;
  bool is_list = false;
  Kind kind = Kind::kNone;
  // Bytes values as ByteViews into the payloads and the parser. Arrow cannot take these.
  bool borrows = false;
};

enum State : uint8_t { kAbsent, kNoKind, kPresent };

struct Column {
  ColumnSpec spec;
  Buffer states;       // A State for each record.
  Buffer row_splits;   // int32: into the values, or into a feature list's steps.
  Buffer step_states;  // A feature list's: a State for each step,
  Buffer step_splits;  // and int32, into the values.
  Buffer values;       // int64, float, or all the bytes values end to end,
  Buffer byte_splits;  // with int64 offsets into them.
  size_t value_count = 0;
};

struct Columns {
  size_t rows = 0;
  std::vector<Column> columns;
};

// One column for each of `wanted`. Throws BadRecord at a feature of another kind and, if
// `closed`, at a selected feature that is not wanted. An earlier record may be bad too.
Columns DecodeColumns(Parser& parser, const Records& records, std::vector<ColumnSpec> wanted,
                      bool closed);

}  // namespace tfrkit
