#include "core/json.h"

#include "core/json_values.h"

namespace tfrkit {
namespace {

constexpr ByteView kListOpenings[] = {"", R"({"bytesList":{"value":[)",
                                      R"({"floatList":{"value":[)", R"({"int64List":{"value":[)"};

// Every item is written with a comma after it, and closing its container takes the last one back.
template <JsonForm kForm>
class JsonWriter {
 public:
  JsonWriter(const Parser& parser, size_t expected) : parser_(parser) { out_.Room(expected); }

  TFRKIT_INLINE void Write(const Parsed& parsed) {
    while (labels_.size() < parser_.keys().size()) AddLabel(parser_.keys()[labels_.size()]);
    if (!parser_.sequence()) {
      out_.Append(kNested ? R"({"features":{"feature":{)" : "{");
      WriteFeatures(parsed);
      Close(kNested ? "}}}\n" : "}\n");
      return;
    }
    out_.Append(kNested ? R"({"context":{"feature":{)" : R"({"context":{)");
    WriteFeatures(parsed);
    Close(kNested ? R"(}},"featureLists":{"featureList":{)" : R"(},"feature_lists":{)");
    WriteLists(parsed);
    Close(kNested ? "}}}\n" : "}}\n");
  }

  Buffer Finish() { return std::move(out_); }

 private:
  static constexpr bool kNested = kForm == JsonForm::kNested;
  static constexpr bool kExact = kForm == JsonForm::kExact;
  static constexpr size_t kShortLabel = 32;

  // A key in quotes with its colon, within `label_text_`.
  struct Label {
    size_t start;
    size_t size;
  };

  void AddLabel(const Key& key) {
    const size_t start = label_text_.size();
    AppendJsonString(key.name, label_text_);
    label_text_.Push(':');
    label_text_.Room(kShortLabel);
    labels_.push_back({start, label_text_.size() - start});
  }

  TFRKIT_INLINE void WriteLabel(const Label& label) {
    const char* text = label_text_.data() + label.start;
    if (label.size > kShortLabel) return out_.Append({text, label.size});
    char* to = out_.Room(kShortLabel);
    std::memcpy(to, text, kShortLabel);
    out_.Commit(to + label.size);
  }

  TFRKIT_INLINE void Close(ByteView closing) {
    char* to = out_.Room(closing.size());
    out_.Commit(Put(to - (to[-1] == ','), closing));
  }

  TFRKIT_INLINE void WriteFeatures(const Parsed& parsed) {
    for (const Feature& feature : parsed.features) {
      if (!kExact && feature.values.kind == Kind::kNone) continue;
      WriteLabel(labels_[feature.key]);
      WriteValues(feature.values);
    }
  }

  void WriteLists(const Parsed& parsed) {
    for (const FeatureList& list : parsed.lists) {
      WriteLabel(labels_[list.key]);
      out_.Append(kNested ? R"({"feature":[)" : "[");
      for (uint32_t i = list.first_step; i != list.end_step; ++i) WriteValues(parsed.steps[i]);
      Close(kNested ? "]}," : "],");
    }
  }

  TFRKIT_INLINE void WriteValues(Values values) {
    if (values.kind == Kind::kNone) return out_.Append(kNested ? "{}," : "null,");
    if (kExact && values.data.empty()) {
      return out_.Append(std::string(R"({"$empty":")") + KindName(values.kind) + "\"},");
    }
    out_.Append(kNested ? kListOpenings[static_cast<int>(values.kind)] : "[");
    AppendJsonValues(values, kExact, out_);
    Close(kNested ? "]}}," : "],");
  }

  const Parser& parser_;
  std::vector<Label> labels_;
  Buffer label_text_;
  Buffer out_;
};

template <JsonForm kForm>
Buffer Write(Parser& parser, const Records& records) {
  JsonWriter<kForm> writer(parser, 3 * PayloadBytes(records));
  parser.ForEach(records, [&](size_t, const Parsed& parsed) { writer.Write(parsed); });
  return writer.Finish();
}

}  // namespace

Buffer WriteJson(Parser& parser, const Records& records, JsonForm form) {
  if (form == JsonForm::kNested) return Write<JsonForm::kNested>(parser, records);
  if (form == JsonForm::kFlat) return Write<JsonForm::kFlat>(parser, records);
  return Write<JsonForm::kExact>(parser, records);
}

}  // namespace tfrkit
