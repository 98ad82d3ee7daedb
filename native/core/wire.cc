#include "core/wire.h"

namespace tfrkit {

void Malformed(const char* cause) {
  throw WrongType(std::string("the payload is not a valid message: ") + cause);
}

void TooDeep() { throw BadRecord("messages nest more than 100 deep, which is the limit"); }

bool IsMessage(ByteView bytes) {
  try {
    for (WireReader reader(bytes); !reader.done();) reader.Skip(reader.ReadTag(), 0);
    return true;
  } catch (const WrongType&) {
    return false;
  }
}

void WireReader::Skip(uint32_t tag, int depth) {
  switch (tag & 7) {
    case kVarint:
      Varint();
      return;
    case kFixed64:
      Take(8);
      return;
    case kDelimited:
      Delimited();
      return;
    case kFixed32:
      Take(4);
      return;
    case kStartGroup:
      if (depth >= kMaxDepth) Malformed("it nests deeper than the limit of 100");
      for (uint32_t inner; (inner = ReadTag()) != Tag(tag >> 3, kEndGroup);) Skip(inner, depth + 1);
      return;
    default:
      Malformed("a field has no valid wire type");
  }
}

}  // namespace tfrkit
