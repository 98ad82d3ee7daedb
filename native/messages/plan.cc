#include "messages/plan.h"

#include <array>

namespace tfrkit {
namespace {

struct Encoding {
  ValueType type;
  WireType wire;
  int width;
  bool zigzag = false;
};

// By the number of a declared type, from 1.
constexpr std::array<Encoding, 18> kEncodings = {{
    {ValueType::kDouble, kFixed64, 64},
    {ValueType::kFloat, kFixed32, 32},
    {ValueType::kInt64, kVarint, 64},
    {ValueType::kUint64, kVarint, 64},
    {ValueType::kInt32, kVarint, 32},
    {ValueType::kUint64, kFixed64, 64},
    {ValueType::kUint32, kFixed32, 32},
    {ValueType::kBool, kVarint, 64},
    {ValueType::kString, kDelimited, 64},
    {ValueType::kMessage, kStartGroup, 64},
    {ValueType::kMessage, kDelimited, 64},
    {ValueType::kBytes, kDelimited, 64},
    {ValueType::kUint32, kVarint, 32},
    {ValueType::kEnum, kVarint, 32},
    {ValueType::kInt32, kFixed32, 32},
    {ValueType::kInt64, kFixed64, 64},
    {ValueType::kInt32, kVarint, 32, true},
    {ValueType::kInt64, kVarint, 64, true},
}};

// Fields with higher numbers are searched for.
constexpr uint32_t kTabledNumbers = 256;

// A list of numbers may come packed or not, whatever its definition says.
bool Accepts(const PlanField& field, uint32_t wire) {
  return wire == field.wire || (wire == kDelimited && field.repeated && field.is_number());
}

void Index(PlanType& type) {
  for (PlanField& field : type.fields) {
    field.unset = {&field, field.default_bytes.data(), field.default_bytes.size()};
    if (field.is_number()) {
      field.unset = {&field, nullptr, 0};
      field.default_bytes.copy(reinterpret_cast<char*>(&field.unset.bits), sizeof(uint64_t));
      field.unset.bits &= field.mask;
    }
    field.position = type.shown.size();
    if (field.form != Form::kHidden) type.shown.push_back(&field);
    type.oneofs = std::max(type.oneofs, field.oneof + 1);
    if (field.number >= kTabledNumbers) continue;
    type.by_tag.resize(std::max<size_t>(type.by_tag.size(), Tag(field.number + 1, kVarint)));
    for (uint32_t wire = 0; wire < 8; ++wire) {
      if (Accepts(field, wire)) type.by_tag[field.number << 3 | wire] = &field;
    }
  }
}

}  // namespace

int PlanEnum::Find(int32_t number) const {
  if (static_cast<size_t>(number) < names.size() && names[number].first == number) return number;
  const auto found = std::partition_point(names.begin(), names.end(),
                                          [&](const auto& name) { return name.first < number; });
  return found != names.end() && found->first == number ? found - names.begin() : -1;
}

const PlanField* PlanType::Search(uint32_t tag) const {
  for (const PlanField& field : fields) {
    if (field.number == tag >> 3 && Accepts(field, tag & 7)) return &field;
  }
  return nullptr;
}

Plan::Plan(const std::vector<std::vector<FieldSpec>>& types, std::vector<PlanEnum> enums)
    : types_(types.size()), enums_(std::move(enums)) {
  for (PlanEnum& enumeration : enums_) {
    std::sort(enumeration.names.begin(), enumeration.names.end());
  }
  uint32_t count = 0;
  for (uint32_t id = 0; id < types.size(); ++id) {
    types_[id].id = id;
    for (const FieldSpec& spec : types[id]) {
      types_[id].fields.push_back(Resolve(spec));
      types_[id].fields.back().id = count++;
    }
    Index(types_[id]);
  }
  for (const PlanType& type : types_) {
    for (const PlanField* field : type.shown) {
      const size_t needed = field->is_map ? 2 : field->form == Form::kWrapper;
      if (needed > 0 && (field->message == nullptr || field->message->shown.size() != needed)) {
        throw std::invalid_argument(field->full_name + " needs all of its message's fields");
      }
    }
  }
}

PlanField Plan::Resolve(const FieldSpec& spec) const {
  const Encoding& encoding = kEncodings.at(spec.declared_type - 1);
  PlanField field{};
  static_cast<FieldSpec&>(field) = spec;
  field.type = encoding.type;
  field.wire = encoding.wire;
  field.zigzag = encoding.zigzag;
  field.mask = ~uint64_t{0} >> (64 - encoding.width);
  field.oneof_bit = spec.oneof < 0 ? 0 : uint64_t{1} << spec.oneof % 64;
  if (field.type == ValueType::kEnum || spec.closed) {
    field.enumeration = &enums_.at(spec.target);
  } else if (field.type == ValueType::kMessage && spec.form != Form::kHidden) {
    field.message = &types_.at(spec.target);
  }
  return field;
}

}  // namespace tfrkit
