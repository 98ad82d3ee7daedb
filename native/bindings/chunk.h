// An immutable run of records, with the Python objects that own their bytes.
#pragma once

#include "bindings/python.h"
#include "core/record.h"

namespace tfrkit {

struct Chunk {
  struct Source {
    nb::object memory;
    nb::object origin;
  };

  Records records;
  std::vector<Source> sources;  // Indexed by Record::source.

  // Records numbered from `number`, with no offsets.
  static Chunk FromPayloads(Payloads payloads, nb::object origin, int64_t number);

  // One payload for each of this chunk's records, in its place.
  Chunk WithPayloads(Payloads payloads) const;

  // (origin, number, offset)
  nb::object Place(size_t index) const;
};

}  // namespace tfrkit
