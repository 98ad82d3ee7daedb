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

// Gives the number of values.
TFRKIT_INLINE size_t Add(Values values, size_t index, Tally& tally) {
  if (values.kind == Kind::kNone) {
    ++tally.no_kind;
    return 0;
  }
  auto& first = tally.first_with_kind[static_cast<int>(values.kind)];
  if (!first) first = index;
  const size_t length = Count(values);
  tally.lengths.Add(length);
  tally.empty += length == 0;
  if (tally.gathered) tally.gathered->Add(values, length);
  if (tally.gathered || values.kind != Kind::kBytes) return length;
  ForEachBytes(values.data, [&](ByteView value) {
    if (value.empty()) return;
    if (IsPlainAscii(value) || IsUtf8(value)) {
      ++tally.text_values;
    } else if (const ByteView head = value.substr(0, kHeadBytes); head != LastHead(tally)) {
      tally.binary_heads.append(head).append(kHeadBytes - head.size(), '\xff');
    }
  });
  return length;
}

}  // namespace

std::vector<Tally> Survey(Parser& parser, const Records& records, bool gather) {
  std::vector<Tally> tallies;
  parser.ForEach(records, [&](size_t index, const Parsed& parsed) {
    while (tallies.size() < parser.keys().size()) {
      tallies.emplace_back().gathered = gather ? std::make_shared<Gathered>() : nullptr;
    }
    for (const Feature& feature : parsed.features) {
      Tally& tally = tallies[feature.key];
      ++tally.present;
      const size_t length = Add(feature.values, index, tally);
      if (gather && feature.values.kind != Kind::kNone) tally.gathered->AddRecord(length);
    }
    for (const FeatureList& list : parsed.lists) {
      Tally& tally = tallies[list.key];
      ++tally.present;
      tally.steps.Add(list.end_step - list.first_step);
      size_t length = 0;
      for (uint32_t i = list.first_step; i != list.end_step; ++i)
        length += Add(parsed.steps[i], index, tally);
      if (gather) tally.gathered->AddRecord(length);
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
