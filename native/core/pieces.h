// Where a record's values lie in its payload, so that they can be read and checked alone.
#pragma once

#include "core/parser.h"

namespace tfrkit {

// Stored as it is, in step indexes.
struct Piece {
  uint32_t offset;
  uint32_t size;
  uint32_t masked_crc;
};

struct FeaturePieces {
  std::string name;
  Kind kind;
  Piece whole;
  std::vector<Piece> values;  // Of bytes, if the name is among those `apart`.
};

// Nothing for a record in which some feature's values are not in one piece.
using RecordPieces = std::optional<std::vector<FeaturePieces>>;

std::vector<RecordPieces> FindPieces(Parser& parser, const Records& records,
                                     const std::vector<std::string>& apart);

}  // namespace tfrkit
