#include "bindings/message_rows.h"

#include <memory>

#include "core/utf8.h"

namespace tfrkit {
namespace {

nb::object ToText(ByteView text) {
  return Own(PyUnicode_DecodeUTF8(text.data(), text.size(), nullptr));
}

void SetItem(nb::handle dict, nb::handle key, nb::handle value) {
  if (PyDict_SetItem(dict.ptr(), key.ptr(), value.ptr()) < 0) throw nb::python_error();
}

bool IsInEveryRow(const PlanField& field) { return !field.has_presence && !field.is_extension; }

}  // namespace

RowPlan::RowPlan(const std::vector<std::vector<FieldSpec>>& types, std::vector<PlanEnum> enums)
    : plan(types, std::move(enums)) {
  for (const PlanEnum& enumeration : plan.enums()) {
    enum_names.emplace_back();
    for (const auto& name : enumeration.names) enum_names.back().push_back(ToText(name.second));
  }
  for (const PlanType& type : plan.types()) {
    for (const PlanField& field : type.fields) names.push_back(ToText(field.name));
    blanks.emplace_back();
    for (const PlanField* field : type.shown) {
      if (!IsInEveryRow(*field)) continue;
      SetItem(blanks.back(), names[field->id],
              field->repeated ? nb::none() : ToObject(field->unset));
    }
  }
}

nb::object RowPlan::ToObject(const FieldValue& value) const {
  const PlanField& field = *value.field;
  const auto* bits = reinterpret_cast<const char*>(&value.bits);
  switch (field.type) {
    case ValueType::kInt32:
      return Own(PyLong_FromLong(Load<int32_t>(bits)));
    case ValueType::kInt64:
      return Own(PyLong_FromLongLong(Load<int64_t>(bits)));
    case ValueType::kUint32:
    case ValueType::kUint64:
      return Own(PyLong_FromUnsignedLongLong(value.bits));
    case ValueType::kFloat:
      return Own(PyFloat_FromDouble(Load<float>(bits)));
    case ValueType::kDouble:
      return Own(PyFloat_FromDouble(Load<double>(bits)));
    case ValueType::kBool:
      return nb::bool_(value.bits != 0);
    case ValueType::kEnum: {
      const int found = field.enumeration->Find(value.bits);
      if (found < 0) return ToText(std::to_string(Load<int32_t>(bits)));
      return enum_names[field.enumeration - plan.enums().data()][found];
    }
    case ValueType::kString:
      if (field.checks_utf8 || IsUtf8(value.bytes())) return ToText(value.bytes());
      [[fallthrough]];
    default:
      return ToBytes(value.bytes());
  }
}

MessageRows::MessageRows(nb::object plan, nb::object chunk)
    : held_plan_(plan),
      held_chunk_(chunk),
      plan_(nb::cast<const RowPlan&>(plan)),
      records_(nb::cast<const Chunk&>(chunk).records),
      scanner_(plan_.plan, false) {}

nb::object MessageRows::ToItem(FieldRun item, int depth) {
  return item.field().message != nullptr ? ToDict(item, depth) : plan_.ToObject(*item.first);
}

nb::object MessageRows::ToField(FieldRun run, int depth) {
  if (!run.field().repeated) return ToItem(run, depth);
  if (run.field().is_map) {
    nb::dict map;
    scanner_.ForEachPair(run, depth, [&](FieldRun key, FieldRun value) {
      SetItem(map, plan_.ToObject(*key.first), ToItem(value, depth + 1));
    });
    return map;
  }
  nb::list items;
  ForEachItem(run, [&](FieldRun item) { items.append(ToItem(item, depth)); });
  return items;
}

nb::object MessageRows::ToDict(FieldRun message, int depth) {
  const PlanType& type = *message.field().message;
  nb::object dict = Own(PyDict_Copy(plan_.blanks[type.id].ptr()));
  ForEachField(scanner_.Fields(message, depth), [&](FieldRun run) {
    SetItem(dict, plan_.names[run.field().id], ToField(run, depth + 1));
  });
  for (const PlanField* field : type.shown) {
    const nb::handle name = plan_.names[field->id];
    if (field->repeated && PyDict_GetItem(dict.ptr(), name.ptr()) == Py_None) {
      SetItem(dict, name, Own(field->is_map ? PyDict_New() : PyList_New(0)));
    }
  }
  return dict;
}

nb::object MessageRows::Next() {
  if (row_ == records_.size()) throw nb::stop_iteration();
  // Making objects can start the garbage collector, and so let another thread in.
  if (std::exchange(is_busy_, true)) throw nb::value_error("this iterator is already running");
  const std::unique_ptr<bool, void (*)(bool*)> busy(&is_busy_, [](bool* flag) { *flag = false; });
  const Record& record = records_[row_++];
  return ToDict(FieldRun({&plan_.plan.root(), record.data, record.size}), 0);
}

}  // namespace tfrkit
