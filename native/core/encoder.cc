#include "core/encoder.h"

#include <algorithm>
#include <cmath>

namespace tfrkit {
namespace {

// Halfway from the largest float to the next power of two.
constexpr double kFloatOverflow = 0x1.ffffffp127;

}  // namespace

Encoder::Feature& Encoder::Find(ByteView name, bool is_list) {
  auto& features = features_[is_list];
  auto found = features.find(name);
  if (found == features.end()) {
    found = features.emplace(name, Feature{}).first;
    found->second = {found->first, is_list};
  }
  return found->second;
}

void Encoder::Refuse(const std::string& cause) const {
  throw BadRecord(FeatureLabel(feature_->name, feature_->is_list) + " " + cause);
}

void Encoder::BeginValues(Feature& feature) {
  feature_ = &feature;
  data_ = &scratch_.Next();
  kind_ = Kind::kNone;
}

void Encoder::DeclareUnusual(Kind kind) {
  if (kind == Kind::kInt64 && (kind_ == Kind::kFloat || feature_->kind == Kind::kFloat)) {
    kind = Kind::kFloat;
  }
  if (TFRKIT_LIKELY(kind == kind_)) return;
  const bool widens = kind_ == Kind::kInt64 && kind == Kind::kFloat;
  if (kind_ != Kind::kNone && !widens) Refuse("mixes numbers with text or bytes");
  if (feature_->kind != Kind::kNone && feature_->kind != kind) {
    Refuse(std::string("holds ") + KindName(kind) + ", but earlier records hold " +
           KindName(feature_->kind));
  }
  kind_ = kind;
  if (widens) {
    const ByteView integers = data_->view();
    data_ = &scratch_.Next();
    ForEachVarint(integers, [&](int64_t value) { AddInt64(value); });
  }
}

void Encoder::AddUnusualInt64(int64_t value) {
  Declare(Kind::kInt64);
  if (kind_ == Kind::kInt64) return AppendInt64Value(value, *data_);
  const auto narrow = static_cast<float>(value);
  if (narrow >= 0x1p63f || static_cast<int64_t>(narrow) != value) NoteNarrowing();
  data_->Push(narrow);
}

void Encoder::AddInt64s(const int64_t* values, size_t count) {
  Declare(Kind::kInt64);
  if (kind_ != Kind::kInt64) {
    for (size_t i = 0; i < count; ++i) AddUnusualInt64(values[i]);
    return;
  }
  constexpr size_t kBlock = 1024;
  for (size_t first = 0; first < count; first += kBlock) {
    const size_t end = std::min(count, first + kBlock);
    char* out = data_->Room((end - first) * kMaxVarintBytes);
    for (size_t i = first; i < end; ++i) out = PutInt64Value(out, values[i]);
    data_->Commit(out);
  }
}

void Encoder::AddDouble(double value) {
  Declare(Kind::kFloat);
  if (std::isfinite(value) && std::fabs(value) >= kFloatOverflow) {
    Refuse("holds a number too large for float32");
  }
  const auto narrow = static_cast<float>(value);
  if (narrow != value && !feature_->narrowed && !std::isnan(value)) {
    NoteNarrowing();
  }
  data_->Push(narrow);
}

void Encoder::AddFloats(ByteView packed) {
  Declare(Kind::kFloat);
  data_->Append(packed);
}

void Encoder::AddBytes(ByteView value) {
  Declare(Kind::kBytes);
  AppendBytesValue(value, *data_);
}

void Encoder::NoteNarrowing() {
  if (!std::exchange(feature_->narrowed, true)) newly_narrowed_.push_back(feature_);
}

void Encoder::EndValues() {
  if (feature_->kind == Kind::kNone) {
    if (kind_ == Kind::kNone) {
      Refuse("is an empty list whose kind is not known yet: give an empty array with a dtype");
    }
    feature_->kind = kind_;
    newly_typed_.push_back(feature_);
  }
  Attach(*feature_, {data_->view(), feature_->kind});
}

void Encoder::Attach(const Feature& feature, Values values) {
  if (feature.is_list) {
    message_.AddStep(values);
  } else {
    message_.AddFeature(feature.name, values);
  }
}

void Encoder::EndRecord(Payloads& out) {
  message_.Write(out);
  for (const Feature* feature : newly_narrowed_) narrowed_.emplace_back(feature->name);
  newly_narrowed_.clear();
  newly_typed_.clear();
  scratch_.Reset();
}

void Encoder::DropRecord() {
  for (Feature* feature : std::exchange(newly_typed_, {})) feature->kind = Kind::kNone;
  for (Feature* feature : std::exchange(newly_narrowed_, {})) feature->narrowed = false;
  message_.Clear();
  scratch_.Reset();
}

}  // namespace tfrkit
