// What the decoder knows of a message's definition, and which of its fields are wanted.
#pragma once

#include <string>
#include <vector>

#include "core/wire.h"

namespace tfrkit {

enum class ValueType : uint8_t {
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat,
  kDouble,
  kBool,
  kEnum,
  kString,
  kBytes,
  kMessage,
};

// How a field's values are given out.
enum class Form : uint8_t {
  kPlain,
  kHidden,   // Not at all: they are passed over, undecoded.
  kOpaque,   // As bytes: a binary column, or a hole in JSON for the caller to fill.
  kWrapper,  // In JSON, as the message's one field.
  kNull,     // In JSON, as null.
};

struct PlanField;

// One occurrence of a field: a number, or borrowed bytes. Numbers that have bytes are packed.
struct FieldValue {
  const PlanField* field;
  const char* data;
  uint64_t bits;  // The number, with no zigzag and no bits above its width; or the bytes' size.

  ByteView bytes() const { return {data, bits}; }
};

struct PlanEnum {
  std::vector<std::pair<int32_t, std::string>> names;

  // The place of a number in `names`, or -1.
  int Find(int32_t number) const;
};

struct PlanType;

// A field as its definition and the caller give it.
struct FieldSpec {
  std::string name;
  std::string full_name;
  std::string json_key;  // With its quotes and its colon.
  uint32_t number = 0;
  int declared_type = 0;  // As FieldDescriptorProto numbers them.
  int target = -1;        // Which of the plan's types or enums it holds.
  int oneof = -1;
  bool repeated = false;
  bool is_map = false;
  bool is_extension = false;
  bool has_presence = false;
  bool packed = false;
  bool checks_utf8 = false;
  bool closed = false;  // A number that its enum does not name is an unknown field.
  Form form = Form::kPlain;
  std::string default_bytes;  // Of a number, its little-endian bits.
};

struct PlanField : FieldSpec {
  ValueType type;
  WireType wire;
  bool zigzag;
  uint64_t mask;       // The bits that its numbers have.
  uint64_t oneof_bit;  // Oneofs may share one.
  uint32_t id;         // Its place among all the plan's fields, hidden ones too.
  uint32_t position;   // Its place among its type's shown fields.
  const PlanType* message = nullptr;
  const PlanEnum* enumeration = nullptr;
  FieldValue unset;

  bool is_number() const { return type < ValueType::kString; }

  TFRKIT_INLINE uint64_t FromVarint(uint64_t raw) const {
    if (type == ValueType::kBool) return raw != 0;
    raw &= mask;
    return zigzag ? (raw >> 1 ^ -(raw & 1)) & mask : raw;
  }
};

struct PlanType {
  std::vector<PlanField> fields;
  std::vector<const PlanField*> shown;  // In the order given. For a map's entry: key, value.
  std::vector<const PlanField*> by_tag;
  uint32_t id;
  int oneofs = 0;

  // The field that may have this tag, or null.
  TFRKIT_INLINE const PlanField* Find(uint32_t tag) const {
    return TFRKIT_LIKELY(tag < by_tag.size()) ? by_tag[tag] : Search(tag);
  }
  const PlanField* Search(uint32_t tag) const;
};

// Immutable, so threads may share it. The first type has one field, which stands for a record.
class Plan {
 public:
  Plan(const std::vector<std::vector<FieldSpec>>& types, std::vector<PlanEnum> enums);
  Plan(const Plan&) = delete;

  const PlanField& root() const { return types_[0].fields[0]; }
  const std::vector<PlanType>& types() const { return types_; }
  const std::vector<PlanEnum>& enums() const { return enums_; }

 private:
  PlanField Resolve(const FieldSpec& spec) const;

  std::vector<PlanType> types_;
  std::vector<PlanEnum> enums_;
};

}  // namespace tfrkit
