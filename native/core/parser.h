// Parses Example and SequenceExample, with the result that protobuf's C++ library gives.
//
//   Example:          1 Features
//   SequenceExample:  1 Features, 2 FeatureLists
//   Features(Lists):  1 repeated entry {1 key, 2 Feature or FeatureList}
//   FeatureList:      1 repeated Feature
//   Feature:          one of 1 BytesList, 2 FloatList, 3 Int64List, each {1 repeated value}
#pragma once

#include <optional>

#include "core/keys.h"
#include "core/selection.h"
#include "core/values.h"

namespace tfrkit {

struct ParseOptions {
  bool sequence = false;
  // Refuses unknown fields, and keys that are unlike names: the marks of some other message.
  bool strict = false;
  const Selection* selection = nullptr;
};

struct Feature {
  Values values;
  uint32_t key;
};

struct Features {
  Feature* first = nullptr;
  Feature* stop = nullptr;

  const Feature* begin() const { return first; }
  const Feature* end() const { return stop; }
};

struct FeatureList {
  uint32_t key;
  uint32_t first_step;
  uint32_t end_step;
};

// One record's selected features, in wire order. A repeated key keeps its first place and its
// last value.
struct Parsed {
  Features features;
  std::vector<FeatureList> lists;
  std::vector<Values> steps;
  bool left_out = false;  // Whether the record has features that were not selected.
};

// For one run of records on one thread. Keys and values borrow from the payloads and from the
// parser, and last as long as both do.
class Parser {
 public:
  explicit Parser(ParseOptions options) : options_(options) {}

  // Calls `visit(index, parsed)` for each record. Throws WrongType.
  template <typename Visit>
  TFRKIT_INLINE void ForEach(const Records& records, Visit visit) {
    ForEachIndex(records.size(), [&](size_t index) {
      index_ = index;
      Parse(records[index].payload());
      visit(index, static_cast<const Parsed&>(parsed_));
    });
  }

  bool sequence() const { return options_.sequence; }
  const KeyTable& keys() const { return keys_; }

  // The index of the first record in which an unknown field was passed over.
  std::optional<size_t> first_unknown() const { return first_unknown_; }

 private:
  // A Feature that is put together from several fields.
  struct Merged {
    Kind kind = Kind::kNone;
    Buffer* data = nullptr;
  };

  void Parse(ByteView payload);
  void ParseFeatures(ByteView features);
  template <bool kLists>
  const char* ParseExpected(const char* at, const char* end);
  void ParseLists(ByteView lists);
  void ParseAnyMap(ByteView entries, bool is_list);
  void ParseAnyEntry(ByteView entry, bool is_list);
  void ParseSteps(ByteView list);
  void MergeFeature(ByteView feature, int depth, Merged& merged);
  void MergeList(ByteView list, int depth, Merged& merged);
  Key& Intern(ByteView name, bool is_list);
  void Admit(Key& key);
  void AddFeature(Key& key, Values values);
  void AddList(Key& key, uint32_t first_step);
  void Unknown(WireReader& reader, uint32_t tag, int depth);
  std::string Refusal() const;

  ParseOptions options_;
  KeyTable keys_;
  Key* last_key_ = nullptr;
  Parsed parsed_;
  // What `parsed_` points into: room for every key.
  std::vector<Feature> features_;
  Scratch merged_;
  uint32_t serial_ = 0;
  size_t index_ = 0;
  std::optional<size_t> first_unknown_;
};

// Throws WrongType unless every record decodes whole.
void Check(Parser& parser, const Records& records);

}  // namespace tfrkit
