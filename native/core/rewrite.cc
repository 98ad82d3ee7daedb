#include "core/rewrite.h"

#include <cmath>

#include "core/message.h"

namespace tfrkit {
namespace {

template <typename Change>
void Rebuild(const Parser& parser, const Parsed& parsed, Message& message, Change change,
             const Names& names = {}) {
  const auto name_of = [&](uint32_t key) -> ByteView {
    const ByteView name = parser.keys()[key].name;
    const auto found = names.find(name);
    return found == names.end() ? name : ByteView(found->second);
  };
  for (const Feature& feature : parsed.features) {
    message.AddFeature(name_of(feature.key), change(feature.values));
  }
  for (const FeatureList& list : parsed.lists) {
    message.AddList(name_of(list.key));
    for (uint32_t i = list.first_step; i != list.end_step; ++i) {
      message.AddStep(change(parsed.steps[i]));
    }
  }
}

Values Canonical(Values values, Buffer& data) {
  if (values.kind == Kind::kInt64) {
    ForEachVarint(values.data, [&](int64_t value) { AppendInt64Value(value, data); });
  } else if (values.kind == Kind::kFloat) {
    for (const char* at = values.data.data(); at != End(values.data); at += sizeof(float)) {
      data.Push(std::isnan(Load<float>(at)) ? NAN : Load<float>(at));
    }
  } else {
    ForEachBytes(values.data, [&](ByteView value) { AppendBytesValue(value, data); });
  }
  return {data.view(), values.kind};
}

}  // namespace

Payloads Project(Parser& parser, const Records& records) {
  Payloads out;
  Message message(parser.sequence());
  parser.ForEach(records, [&](size_t index, const Parsed& parsed) {
    if (parsed.left_out) {
      Rebuild(parser, parsed, message, [](Values values) { return values; });
      message.Write(out);
    } else {
      out.bytes.Append(records[index].payload());
      out.EndOne();
    }
  });
  return out;
}

Payloads Rename(Parser& parser, const Records& records, const Names& names) {
  Payloads out;
  Message message(parser.sequence());
  parser.ForEach(records, [&](size_t, const Parsed& parsed) {
    Rebuild(parser, parsed, message, [](Values values) { return values; }, names);
    message.Write(out);
  });
  return out;
}

Payloads Canonicalize(Parser& parser, const Records& records) {
  Payloads out;
  Message message(parser.sequence());
  Scratch scratch;
  parser.ForEach(records, [&](size_t, const Parsed& parsed) {
    scratch.Reset();
    Rebuild(parser, parsed, message,
            [&](Values values) { return Canonical(values, scratch.Next()); });
    message.Write(out);
  });
  return out;
}

}  // namespace tfrkit
