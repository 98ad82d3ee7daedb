#include "core/parser.h"

#include <algorithm>

#include "core/shortcuts.h"
#include "core/utf8.h"

namespace tfrkit {
namespace {

// A field at a time, since a copy of the whole would wait for its parts to be stored.
TFRKIT_INLINE void Assign(Values& to, const Values& from) {
  to.data = {from.data.data(), from.data.size()};
  to.kind = from.kind;
}

TFRKIT_INLINE void Assign(FeatureList& to, const FeatureList& from) {
  to.key = from.key;
  to.first_step = from.first_step;
  to.end_step = from.end_step;
}

// A shape costs more than it saves in a run of one record.
TFRKIT_INLINE void Learn(Key& key, ByteView entry, ByteView name, Kind kind) {
  if (key.seen_in != 0 || !key.selected) key.shape.Learn(entry, name, key.is_list, kind);
}

}  // namespace

std::string Parser::Refusal() const {
  return options_.sequence ? "not a SequenceExample: " : "not an Example: ";
}

void Parser::Unknown(WireReader& reader, uint32_t tag, int depth) {
  reader.Skip(tag, depth);
  if (options_.strict) {
    throw WrongType(Refusal() + "it has an unknown field, number " + std::to_string(tag >> 3));
  }
  if (!first_unknown_) first_unknown_ = index_;
}

void Parser::Admit(Key& key) {
  if (!IsUtf8(key.name)) throw WrongType(Refusal() + "a key is not UTF-8");
  const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; };
  key.needs_kind = options_.strict && std::any_of(key.name.begin(), key.name.end(), is_control);
  // Text may parse as a message by chance, but seldom as one that starts with a low field number.
  if (key.needs_kind && Byte(key.name.data()) < Tag(5, kVarint) && IsMessage(key.name)) {
    throw WrongType(Refusal() + "a key is a message, not a name");
  }
  key.selected = options_.selection == nullptr || options_.selection->Matches(key.name);
  const size_t held = parsed_.features.stop - parsed_.features.first;
  features_.emplace_back();
  parsed_.features = {features_.data(), features_.data() + held};
}

TFRKIT_INLINE Key& Parser::Intern(ByteView name, bool is_list) {
  Key& key = keys_.Intern(*last_key_, name, is_list);
  if (!TFRKIT_LIKELY(key.id < features_.size())) Admit(key);
  parsed_.left_out |= !key.selected;
  return *(last_key_ = &key);
}

TFRKIT_INLINE void Parser::AddFeature(Key& key, Values values) {
  if (key.needs_kind && values.kind == Kind::kNone) {
    throw WrongType(Refusal() + "a key has control bytes and no values");
  }
  if (!key.selected) return;
  if (TFRKIT_LIKELY(std::exchange(key.seen_in, serial_) != serial_)) {
    key.position = parsed_.features.stop - parsed_.features.first;
    *parsed_.features.stop++ = {values, key.id};
    return;
  }
  // Nobody will decode the values that are replaced, but they must be valid.
  Count(std::exchange(features_[key.position].values, values));
}

TFRKIT_INLINE void Parser::AddList(Key& key, uint32_t first_step) {
  if (!key.selected) return;
  const FeatureList list{key.id, first_step, static_cast<uint32_t>(parsed_.steps.size())};
  if (std::exchange(key.seen_in, serial_) != serial_) {
    key.position = parsed_.lists.size();
    return Assign(parsed_.lists.emplace_back(), list);
  }
  const FeatureList replaced = std::exchange(parsed_.lists[key.position], list);
  for (uint32_t i = replaced.first_step; i != replaced.end_step; ++i) Count(parsed_.steps[i]);
}

TFRKIT_INLINE void Parser::ParseSteps(ByteView list) {
  for (WireReader reader(list); !reader.done();) {
    const uint32_t tag = reader.ReadTag();
    if (tag != kFirst) {
      Unknown(reader, tag, 3);
      continue;
    }
    const ByteView step = reader.Delimited();
    Values& values = parsed_.steps.emplace_back();
    if (!TFRKIT_LIKELY(UsualFeature(step.data(), End(step), values))) {
      Merged merged{Kind::kNone, &merged_.Next()};
      MergeFeature(step, 4, merged);
      values = {merged.data->view(), merged.kind};
    }
  }
}

void Parser::Parse(ByteView payload) {
  ++serial_;
  last_key_ = &keys_.start();
  parsed_.features = {features_.data(), features_.data()};
  parsed_.lists.clear();
  parsed_.steps.clear();
  parsed_.left_out = false;
  for (WireReader reader(payload); !reader.done();) {
    const uint32_t tag = reader.ReadTag();
    if (tag == kFirst) {
      ParseFeatures(reader.Delimited());
    } else if (tag == kSecond && options_.sequence) {
      ParseLists(reader.Delimited());
    } else {
      Unknown(reader, tag, 0);
    }
  }
}

// Takes entries for as long as each has the shape of a key that has followed the last one.
template <bool kLists>
const char* Parser::ParseExpected(const char* at, const char* end) {
  Key* last = last_key_;
  Feature* out = parsed_.features.stop;
  uint32_t position = kLists ? parsed_.lists.size() : out - parsed_.features.first;
  for (const uint32_t serial = serial_;;) {
    Key* key = last->next[0];
    const char* after = at;
    Values values;
    if (!TFRKIT_LIKELY(key->shape.Read(after, end, values))) {
      key = last->next[1];
      if (!key->shape.Read(after, end, values)) break;
    }
    if (!TFRKIT_LIKELY(key->seen_in != serial && key->is_list == kLists)) break;
    last = key;
    at = after;
    if (!TFRKIT_LIKELY(key->selected)) {
      parsed_.left_out = true;
      continue;
    }
    key->seen_in = serial;
    key->position = position++;
    if (kLists) {
      const uint32_t step = parsed_.steps.size();
      Assign(parsed_.steps.emplace_back(), values);
      Assign(parsed_.lists.emplace_back(), {key->id, step, step + 1});
    } else {
      Assign(out->values, values);
      out++->key = key->id;
    }
  }
  last_key_ = last;
  parsed_.features.stop = out;
  return at;
}

void Parser::ParseFeatures(ByteView features) {
  const char* at = features.data();
  for (size_t size; (at = ParseExpected<false>(at, End(features))) != End(features); at += size) {
    ByteView name, value;
    Values values;
    const char* const start = at;
    if (!TFRKIT_LIKELY(EnterField(kFirst, at, End(features), size))) {
      return ParseAnyMap(Between(start, End(features)), false);
    }
    if (TFRKIT_LIKELY(UsualEntry({at, size}, name, value) &&
                      UsualFeature(value.data(), End(value), values))) {
      Key& key = Intern(name, false);
      Learn(key, Between(start, at + size), name, values.kind);
      AddFeature(key, values);
    } else {
      ParseAnyEntry({at, size}, false);
    }
  }
}

void Parser::ParseLists(ByteView lists) {
  const char* at = lists.data();
  for (size_t size; (at = ParseExpected<true>(at, End(lists))) != End(lists); at += size) {
    const char* const start = at;
    if (!EnterField(kFirst, at, End(lists), size)) {
      return ParseAnyMap(Between(start, End(lists)), true);
    }
    ByteView name, value;
    if (UsualEntry({at, size}, name, value)) {
      Key& key = Intern(name, true);
      const uint32_t first = parsed_.steps.size();
      if (key.selected) ParseSteps(value);
      if (parsed_.steps.size() == first + 1) {
        Learn(key, Between(start, at + size), name, parsed_.steps.back().kind);
      }
      AddList(key, first);
    } else {
      ParseAnyEntry({at, size}, true);
    }
  }
}

void Parser::ParseAnyMap(ByteView entries, bool is_list) {
  for (WireReader reader(entries); !reader.done();) {
    const uint32_t tag = reader.ReadTag();
    if (tag == kFirst) {
      ParseAnyEntry(reader.Delimited(), is_list);
    } else {
      Unknown(reader, tag, 1);
    }
  }
}

void Parser::ParseAnyEntry(ByteView entry, bool is_list) {
  ByteView name = entry.substr(0, 0);
  Merged merged{Kind::kNone, is_list ? nullptr : &merged_.Next()};
  const uint32_t first = parsed_.steps.size();
  for (WireReader reader(entry); !reader.done();) {
    const uint32_t tag = reader.ReadTag();
    if (tag == kFirst) {
      name = reader.Delimited();
      if (!IsUtf8(name)) throw WrongType(Refusal() + "a key is not UTF-8");
    } else if (tag != kSecond) {
      Unknown(reader, tag, 2);
    } else if (is_list) {
      ParseSteps(reader.Delimited());
    } else {
      MergeFeature(reader.Delimited(), 3, merged);
    }
  }
  Key& key = Intern(name, is_list);
  if (is_list) {
    AddList(key, first);
  } else {
    AddFeature(key, {merged.data->view(), merged.kind});
  }
}

void Parser::MergeFeature(ByteView feature, int depth, Merged& merged) {
  for (WireReader reader(feature); !reader.done();) {
    const uint32_t tag = reader.ReadTag();
    if (tag != kFirst && tag != kSecond && tag != kThird) {
      Unknown(reader, tag, depth);
      continue;
    }
    // The same kind again adds to the list; another kind replaces it.
    const auto kind = static_cast<Kind>(tag >> 3);
    if (std::exchange(merged.kind, kind) != kind) merged.data->Clear();
    MergeList(reader.Delimited(), depth + 1, merged);
  }
}

void Parser::MergeList(ByteView list, int depth, Merged& merged) {
  Buffer& data = *merged.data;
  for (WireReader reader(list); !reader.done();) {
    const uint32_t tag = reader.ReadTag();
    if (tag == kFirst && merged.kind == Kind::kBytes) {
      AppendBytesValue(reader.Delimited(), data);
    } else if (tag == kFirst) {
      const ByteView run = reader.Delimited();
      if (merged.kind == Kind::kInt64) {
        CountVarints(run);
      } else if (run.size() % sizeof(float) != 0) {
        Malformed("a list of floats ends within one");
      }
      data.Append(run);
    } else if (tag == Tag(1, kVarint) && merged.kind == Kind::kInt64) {
      AppendInt64Value(reader.Varint(), data);
    } else if (tag == Tag(1, kFixed32) && merged.kind == Kind::kFloat) {
      data.Append(reader.Take(sizeof(float)));
    } else {
      Unknown(reader, tag, depth);
    }
  }
}

void Check(Parser& parser, const Records& records) {
  const auto finish = [](Values values) {
    if (values.kind == Kind::kInt64) CountVarints(values.data);
  };
  parser.ForEach(records, [&](size_t, const Parsed& parsed) {
    for (const Feature& feature : parsed.features) finish(feature.values);
    for (const Values& step : parsed.steps) finish(step);
  });
}

}  // namespace tfrkit
