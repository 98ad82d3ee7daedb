// A message's fields as the wire has them, with no definition.
#include "bindings/python.h"
#include "core/wire.h"

namespace tfrkit {
namespace {

// Reads to the end of the bytes, or to the tag `end` if that is not 0.
nb::list ReadFields(WireReader& reader, uint32_t end, int depth) {
  if (depth > kMaxDepth) TooDeep();
  nb::list fields;
  while (end != 0 || !reader.done()) {
    const uint32_t tag = reader.ReadTag();
    if (tag == end) break;
    const auto add = [&](auto value) { fields.append(nb::make_tuple(tag >> 3, tag & 7, value)); };
    switch (tag & 7) {
      case kVarint:
        add(reader.Varint());
        break;
      case kFixed64:
        add(Load<uint64_t>(reader.Take(8).data()));
        break;
      case kFixed32:
        add(Load<uint32_t>(reader.Take(4).data()));
        break;
      case kDelimited:
        add(ToBytes(reader.Delimited()));
        break;
      case kStartGroup:
        add(ReadFields(reader, Tag(tag >> 3, kEndGroup), depth + 1));
        break;
      default:
        Malformed("a field has no valid wire type");
    }
  }
  return fields;
}

}  // namespace

void BindWireFields(nb::module_& module) {
  module.def("wire_fields", [](nb::bytes payload) {
    WireReader reader({payload.c_str(), payload.size()});
    return ReadFields(reader, 0, 0);
  });
}

}  // namespace tfrkit
