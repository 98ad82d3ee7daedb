#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/columns.h"
#include "bindings/message_rows.h"
#include "messages/json_lines.h"
#include "messages/json_numbers.h"
#include "messages/serialize.h"
#include "messages/to_arrow.h"

namespace tfrkit {
namespace {

using namespace nb::literals;

FieldSpec ToSpec(nb::handle given) {
  FieldSpec spec;
  const auto read = [&](const char* name, auto& member) {
    member = nb::cast<std::decay_t<decltype(member)>>(given.attr(name));
  };
  read("name", spec.name);
  read("full_name", spec.full_name);
  read("json_key", spec.json_key);
  read("number", spec.number);
  read("declared_type", spec.declared_type);
  read("target", spec.target);
  read("oneof", spec.oneof);
  read("repeated", spec.repeated);
  read("is_map", spec.is_map);
  read("is_extension", spec.is_extension);
  read("has_presence", spec.has_presence);
  read("packed", spec.packed);
  read("checks_utf8", spec.checks_utf8);
  read("closed", spec.closed);
  spec.form = static_cast<Form>(nb::cast<int>(given.attr("form")));
  spec.default_bytes = HeldBytes(given.attr("default_bytes")).bytes;
  return spec;
}

void MakePlan(RowPlan* room, nb::list types, nb::list enums) {
  std::vector<std::vector<FieldSpec>> specs;
  for (const nb::handle fields : types) {
    specs.emplace_back();
    for (const nb::handle field : fields) specs.back().push_back(ToSpec(field));
  }
  std::vector<PlanEnum> names;
  for (const nb::handle pairs : enums)
    names.push_back({nb::cast<decltype(PlanEnum::names)>(pairs)});
  new (room) RowPlan(specs, std::move(names));
}

class MessageDecoder {
 public:
  explicit MessageDecoder(bool strict) : strict_(strict) {}

  nb::object unknown_field() const { return unknown_field_; }

  void Check(const RowPlan& plan, const Chunk& chunk) {
    Run(plan, chunk, [](Scanner& scanner, const Records& records) {
      return CheckMessages(scanner, records), 0;
    });
  }

  nb::tuple Json(const RowPlan& plan, const Chunk& chunk) {
    JsonLines lines = Run(plan, chunk, WriteJsonLines);
    nb::list holes;
    for (const JsonHole& hole : lines.holes) {
      holes.append(nb::make_tuple(hole.offset, hole.record, hole.field, ToBytes(hole.bytes)));
    }
    return nb::make_tuple(ToMemoryView(std::move(lines.text)), holes);
  }

  MessageRows* ToRows(nb::object plan, nb::object chunk) {
    Check(nb::cast<const RowPlan&>(plan), nb::cast<const Chunk&>(chunk));
    return new MessageRows(plan, chunk);
  }

  Chunk Projected(const RowPlan& plan, const Chunk& chunk) {
    return chunk.WithPayloads(Run(plan, chunk, SerializeMessages));
  }

  nb::capsule ToArrow(const RowPlan& plan, const Chunk& chunk) {
    return ToCapsule(Run(plan, chunk, MessagesToArrow));
  }

 private:
  template <typename Job>
  std::invoke_result_t<Job, Scanner&, const Records&> Run(const RowPlan& plan, const Chunk& chunk,
                                                          Job job) {
    Scanner scanner(plan.plan, strict_);
    auto result = WithoutGil([&] { return job(scanner, chunk.records); });
    if (scanner.first_unknown() && unknown_field_.is_none()) {
      unknown_field_ = chunk.Place(*scanner.first_unknown());
    }
    return result;
  }

  bool strict_;
  nb::object unknown_field_ = nb::none();
};

nb::str JsonFloats(nb::bytes packed) {
  Buffer text;
  AppendJsonFloats({packed.c_str(), packed.size() / sizeof(float) * sizeof(float)}, text);
  return nb::str(text.data(), text.size() - (text.size() > 0));
}

}  // namespace

void BindMessageDecoder(nb::module_& module) {
  module.def("patterns_of", [](const Selection& selection) { return selection.patterns(); });
  module.def("json_floats", JsonFloats);
  nb::class_<RowPlan>(module, "MessagePlan").def("__init__", MakePlan);
  nb::class_<MessageRows>(module, "_MessageRows")
      .def("__iter__", [](nb::object self) { return self; })
      .def("__next__", &MessageRows::Next);
  nb::class_<MessageDecoder>(module, "MessageDecoder")
      .def(nb::init<bool>(), nb::kw_only(), "strict"_a)
      .def("unknown_field", &MessageDecoder::unknown_field)
      .def("check", &MessageDecoder::Check)
      .def("json", &MessageDecoder::Json)
      .def("rows", &MessageDecoder::ToRows)
      .def("project", &MessageDecoder::Projected)
      .def("arrow_array", &MessageDecoder::ToArrow);
}

}  // namespace tfrkit
