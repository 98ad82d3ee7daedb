#include "core/pieces.h"

#include <functional>

#include "core/crc32c.h"

namespace tfrkit {
namespace {

bool IsWithin(ByteView part, ByteView whole) {
  const std::less_equal<const char*> not_after;
  return part.empty() || (not_after(whole.data(), part.data()) && not_after(End(part), End(whole)));
}

Piece PieceOf(ByteView part, ByteView payload) {
  const size_t offset = part.empty() ? 0 : part.data() - payload.data();
  return {static_cast<uint32_t>(offset), static_cast<uint32_t>(part.size()), MaskedCrc(part)};
}

}  // namespace

std::vector<RecordPieces> FindPieces(Parser& parser, const Records& records,
                                     const std::vector<std::string>& apart) {
  std::vector<RecordPieces> found(records.size());
  parser.ForEach(records, [&](size_t index, const Parsed& parsed) {
    const ByteView payload = records[index].payload();
    std::vector<FeaturePieces> features;
    for (const auto& [values, key] : parsed.features) {
      if (!IsWithin(values.data, payload)) return;
      FeaturePieces& feature = features.emplace_back(FeaturePieces{
          std::string(parser.keys()[key].name), values.kind, PieceOf(values.data, payload), {}});
      const bool is_apart = std::find(apart.begin(), apart.end(), feature.name) != apart.end();
      if (values.kind != Kind::kBytes || !is_apart) continue;
      ForEachBytes(values.data,
                   [&](ByteView value) { feature.values.push_back(PieceOf(value, payload)); });
    }
    found[index] = std::move(features);
  });
  return found;
}

}  // namespace tfrkit
