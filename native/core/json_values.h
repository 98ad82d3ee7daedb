// A feature's values as JSON. Each value is followed by a comma.
#pragma once

#include "core/json_text.h"
#include "core/shortest.h"
#include "core/values.h"

namespace tfrkit {

// These write at most 4 bytes for each that they read, and may scribble kNumberSlack more.
char* PutLongInt64Run(char* out, ByteView packed);
char* PutFloatRun(char* out, ByteView packed);

void AppendExactFloats(ByteView packed, Buffer& out);
void AppendAnyBytes(ByteView value, bool exact, Buffer& out);

// Unless `exact`, NaN and the infinities are null, and base64 is not marked.
TFRKIT_INLINE void AppendJsonValues(Values values, bool exact, Buffer& out) {
  const ByteView data = values.data;
  if (values.kind == Kind::kBytes) {
    ForEachBytes(data, [&](ByteView value) {
      if (!IsPlainAscii(value)) return AppendAnyBytes(value, exact, out);
      char* to = out.Room(value.size() + 3);
      *to = '"';
      out.Commit(Put(Put(to + 1, value), "\","));
    });
    return;
  }
  if (values.kind == Kind::kFloat && exact) return AppendExactFloats(data, out);
  char* to = out.Room(4 * data.size() + kNumberSlack);
  if (values.kind == Kind::kFloat) {
    to = PutFloatRun(to, data);
  } else if (data.size() >= kLongRunBytes) {
    to = PutLongInt64Run(to, data);
  } else {
    ForEachVarint(data, [&](int64_t value) {
      to = PutInt64(to, value);
      *to++ = ',';
    });
  }
  out.Commit(to);
}

}  // namespace tfrkit
