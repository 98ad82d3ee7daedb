// Any messages as dicts.
#pragma once

#include "bindings/chunk.h"
#include "messages/scanner.h"

namespace tfrkit {

// A plan, and the Python objects that its rows share.
struct RowPlan {
  RowPlan(const std::vector<std::vector<FieldSpec>>& types, std::vector<PlanEnum> enums);

  // A value that is not a message.
  nb::object ToObject(const FieldValue& value) const;

  Plan plan;
  std::vector<nb::object> names;                    // By field.
  std::vector<std::vector<nb::object>> enum_names;  // By enum, in the order of its names.
  std::vector<nb::dict> blanks;  // By type: the keys that every row has, and their defaults.
};

// Makes each row's objects when it is asked for. The records must have been checked.
class MessageRows {
 public:
  MessageRows(nb::object plan, nb::object chunk);

  nb::object Next();

 private:
  nb::object ToItem(FieldRun item, int depth);
  nb::object ToField(FieldRun run, int depth);
  nb::object ToDict(FieldRun message, int depth);

  nb::object held_plan_;
  nb::object held_chunk_;
  const RowPlan& plan_;
  const Records& records_;
  Scanner scanner_;
  size_t row_ = 0;
  bool is_busy_ = false;
};

}  // namespace tfrkit
