#include "core/survey.h"

#include <algorithm>

#include "core/json_text.h"
#include "core/utf8.h"

namespace tfrkit {
namespace {

ByteView LastHead(const Tally& tally) {
  const ByteView heads = tally.binary_heads;
  return heads.substr(heads.empty() ? 0 : heads.size() - kHeadBytes);
}

TFRKIT_INLINE void Add(Values values, size_t index, Tally& tally) {
  if (values.kind == Kind::kNone) {
    ++tally.no_kind;
    return;
  }
  auto& first = tally.first_with_kind[static_cast<int>(values.kind)];
  if (!first) first = index;
  const size_t length = Count(values);
  tally.lengths.Add(length);
  tally.empty += length == 0;
  if (tally.gathered) return tally.gathered->Add(values, length);
  if (values.kind != Kind::kBytes) return;
  ForEachBytes(values.data, [&](ByteView value) {
    if (value.empty()) return;
    if (IsPlainAscii(value) || IsUtf8(value)) {
      ++tally.text_values;
    } else if (const ByteView head = value.substr(0, kHeadBytes); head != LastHead(tally)) {
      tally.binary_heads.append(head).append(kHeadBytes - head.size(), '\xff');
    }
  });
}

// The records that statistics take at once are too many for the processor's cache.
void Prefetch(ByteView payload) {
  const size_t size = std::min<size_t>(payload.size(), 1024);
  for (size_t at = 0; at < size; at += 64) __builtin_prefetch(&payload[at]);
}

void StartRecord(Tally& tally) {
  if (!tally.gathered) tally.gathered = std::make_shared<Gathered>();
  tally.gathered->lengths.push_back(0);
}

}  // namespace

std::vector<Tally> Survey(Parser& parser, const Records& records, bool gather) {
  std::vector<Tally> tallies;
  parser.ForEach(records, [&](size_t index, const Parsed& parsed) {
    if (gather && index + 2 < records.size()) Prefetch(records[index + 2].payload());
    tallies.resize(parser.keys().size());
    for (const Feature& feature : parsed.features) {
      ++tallies[feature.key].present;
      if (gather && feature.values.kind != Kind::kNone) StartRecord(tallies[feature.key]);
      Add(feature.values, index, tallies[feature.key]);
    }
    for (const FeatureList& list : parsed.lists) {
      Tally& tally = tallies[list.key];
      ++tally.present;
      if (gather) StartRecord(tally);
      tally.steps.Add(list.end_step - list.first_step);
      for (uint32_t i = list.first_step; i != list.end_step; ++i)
        Add(parsed.steps[i], index, tally);
    }
  });
  for (size_t id = 0; id < tallies.size(); ++id) {
    tallies[id].name = parser.keys()[id].name;
    tallies[id].is_list = parser.keys()[id].is_list;
  }
  const auto is_unselected = [](const Tally& tally) { return tally.present == 0; };
  tallies.erase(std::remove_if(tallies.begin(), tallies.end(), is_unselected), tallies.end());
  tallies.resize(std::min(tallies.size(), kMaxFeatures + 1));
  return tallies;
}

}  // namespace tfrkit
