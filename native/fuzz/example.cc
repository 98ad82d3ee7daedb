// Any bytes as a payload: we must accept what protobuf accepts and find the same values, every
// consumer must agree, and the values must survive the way through Arrow and the encoder.
#include <google/protobuf/stubs/logging.h>

#include <map>

#include "core/arrow_export.h"
#include "core/arrow_import.h"
#include "core/json.h"
#include "core/rewrite.h"
#include "core/survey.h"
#include "fuzz/require.h"
#include "judge.pb.h"

namespace tfrkit {
namespace {

// By whether it is a feature list and by name: each step, as a kind and then its values.
using Contents = std::map<std::pair<bool, std::string>, std::vector<std::vector<std::string>>>;

std::vector<std::string> Describe(const judge::Feature& feature) {
  std::vector<std::string> out = {kKindNames[feature.kind_case()]};
  for (const auto& value : feature.bytes().value()) out.push_back(value);
  for (const auto value : feature.floats().value()) out.push_back(std::to_string(value));
  for (const auto value : feature.int64s().value()) out.push_back(std::to_string(value));
  return out;
}

std::vector<std::string> Describe(Values values) {
  std::vector<std::string> out = {KindName(values.kind)};
  if (values.kind == Kind::kInt64) {
    std::vector<int64_t> numbers(Count(values));
    REQUIRE(DecodeVarints(values.data, numbers.data()) == numbers.data() + numbers.size());
    for (const auto value : numbers) out.push_back(std::to_string(value));
  } else if (values.kind == Kind::kFloat) {
    for (size_t at = 0; at < values.data.size(); at += sizeof(float)) {
      out.push_back(std::to_string(Load<uint32_t>(&values.data[at])));
    }
  } else {
    ForEachBytes(values.data, [&](ByteView value) { out.emplace_back(value); });
  }
  return out;
}

std::optional<Contents> Judge(ByteView payload, bool sequence) {
  judge::Example example;
  judge::SequenceExample message;
  google::protobuf::Message& chosen =
      sequence ? message : static_cast<google::protobuf::Message&>(example);
  if (!chosen.ParseFromArray(payload.data(), payload.size())) return std::nullopt;
  Contents contents;
  for (const auto& entry : (sequence ? message.features() : example.features()).entry()) {
    contents[{false, entry.key()}] = {Describe(entry.value())};
  }
  for (const auto& entry : message.lists().entry()) {
    auto& steps = contents[{true, entry.key()}] = {};
    for (const auto& step : entry.value().step()) steps.push_back(Describe(step));
  }
  return contents;
}

Records AsRecords(ByteView payload) {
  return {{payload.data(), static_cast<uint32_t>(payload.size()), 0, 0, 0}};
}

// Nothing if the payload is refused.
template <typename Job>
auto Attempt(ByteView payload, ParseOptions options, Job job) {
  Parser parser(options);
  std::optional<decltype(job(parser, Records{}))> result;
  try {
    result = job(parser, AsRecords(payload));
  } catch (const BadRecord&) {
  }
  return result;
}

// Of the last record.
Contents Read(Parser& parser, const Records& records) {
  Contents contents;
  parser.ForEach(records, [&](size_t, const Parsed& parsed) {
    contents.clear();
    for (const Feature& feature : parsed.features) {
      contents[{false, std::string(parser.keys()[feature.key].name)}] = {Describe(feature.values)};
    }
    for (const FeatureList& list : parsed.lists) {
      auto& steps = contents[{true, std::string(parser.keys()[list.key].name)}];
      for (auto i = list.first_step; i != list.end_step; ++i)
        steps.push_back(Describe(parsed.steps[i]));
    }
  });
  return contents;
}

// The type of one exported column, with storage for its children.
struct ColumnType {
  ArrowSchema levels[3] = {};
  ArrowSchema* children[3] = {};

  void Describe(const ColumnSpec& spec) {
    constexpr const char* kLeaves[] = {"n", "Z", "f", "l"};
    const int lists = spec.is_list + (spec.kind != Kind::kNone);
    for (int i = 0; i <= lists; ++i) {
      children[i] = &levels[i];
      levels[i].name = spec.name.c_str();
      levels[i].format = i < lists ? "+l" : kLeaves[static_cast<int>(spec.kind)];
      levels[i].n_children = i < lists;
      levels[i].children = children + i + 1;
    }
  }
};

void CheckArrowRoundTrip(ByteView payload, ParseOptions options, const Contents& contents) {
  std::vector<ColumnSpec> specs;
  const auto tallies = Attempt(payload, options, [](Parser& parser, const Records& records) {
    return Survey(parser, records, /*gather=*/true);
  });
  for (const Tally& tally : tallies.value_or(std::vector<Tally>{})) {
    // Arrow's names end at a NUL.
    if (tally.name.find('\0') != std::string::npos) return;
    ColumnSpec& spec = specs.emplace_back(ColumnSpec{tally.name, tally.is_list});
    for (const Kind kind : {Kind::kBytes, Kind::kFloat, Kind::kInt64}) {
      if (tally.first_with_kind[static_cast<int>(kind)]) spec.kind = kind;
    }
  }
  const auto columns = Attempt(payload, options, [&](Parser& parser, const Records& records) {
    return std::make_shared<const Columns>(DecodeColumns(parser, records, specs, true));
  });
  if (!columns) return;  // A feature list's steps differ in kind.
  std::vector<ColumnType> types(specs.size());
  std::vector<ArrowSchema*> fields;
  for (size_t i = 0; i < specs.size(); ++i) {
    types[i].Describe(specs[i]);
    fields.push_back(types[i].levels);
  }
  ArrowSchema schema{};
  schema.n_children = fields.size();
  schema.children = fields.data();
  ArrowArray batch = ExportColumns(*columns);
  Encoder encoder(options.sequence);
  const Payloads encoded = EncodeArrow(encoder, schema, batch, std::vector(specs.size(), true));
  batch.release(&batch);
  REQUIRE(Judge(encoded.bytes.view(), options.sequence) == contents);
}

void CheckPayload(ByteView payload, bool sequence) {
  const ParseOptions options{sequence};
  const auto contents = OnBothPaths([&] { return Attempt(payload, options, Read); });
  REQUIRE(contents == Judge(payload, sequence));
  for (const JsonForm form : {JsonForm::kNested, JsonForm::kFlat, JsonForm::kExact}) {
    const auto lines = OnBothPaths([&] {
      return Attempt(payload, options, [&](Parser& parser, const Records& records) {
        return std::string(WriteJson(parser, records, form).view());
      });
    });
    REQUIRE(lines.has_value() == contents.has_value());
  }
  static const Selection selection({"a*"});
  const auto projected = Attempt(payload, {sequence, true, &selection}, Project);
  if (!contents) return;
  if (projected) REQUIRE(Judge(projected->bytes.view(), sequence).has_value());
  const auto canonical = Attempt(payload, options, Canonicalize);
  REQUIRE(Attempt(canonical->bytes.view(), options, Canonicalize)->bytes.view() ==
          canonical->bytes.view());
  CheckArrowRoundTrip(payload, options, *contents);
}

// What the parser has learnt from earlier records must not change how it reads the next.
void CheckAfter(ByteView earlier, ByteView payload, bool sequence) {
  if (!Judge(earlier, sequence)) return;
  const auto contents = Attempt(payload, {sequence}, [&](Parser& parser, const Records& records) {
    const Record primer = AsRecords(earlier)[0];
    return Read(parser, {primer, primer, records[0]});
  });
  REQUIRE(contents == Judge(payload, sequence));
}

}  // namespace
}  // namespace tfrkit

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  google::protobuf::SetLogHandler(nullptr);
  for (const bool sequence : {false, true}) {
    tfrkit::CheckPayload({data, size}, sequence);
    tfrkit::CheckAfter({data, size}, {data, size}, sequence);
    tfrkit::CheckAfter({data, size / 2}, {data + size / 2, size - size / 2}, sequence);
  }
  return 0;
}
