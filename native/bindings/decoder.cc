#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/chunk.h"
#include "bindings/columns.h"
#include "bindings/gathered.h"
#include "bindings/rows.h"
#include "core/json.h"
#include "core/pieces.h"
#include "core/rewrite.h"
#include "core/survey.h"

namespace tfrkit {
namespace {

using namespace nb::literals;

using Wanted = std::vector<std::tuple<std::string, bool, std::optional<std::string>>>;

Kind KindNamed(const std::optional<std::string>& name) {
  if (!name) return Kind::kNone;
  for (const Kind kind : {Kind::kBytes, Kind::kFloat, Kind::kInt64}) {
    if (*name == KindName(kind)) return kind;
  }
  throw nb::value_error("a kind is bytes, float, int64 or None");
}

nb::list ToList(const std::vector<FeaturePieces>& features) {
  nb::list listed;
  for (const auto& [name, kind, whole, values] : features) {
    listed.append(nb::make_tuple(name, static_cast<int>(kind), whole.offset, whole.size,
                                 whole.masked_crc,
                                 nb::bytes(values.data(), values.size() * sizeof(Piece))));
  }
  return listed;
}

class Decoder {
 public:
  Decoder(bool sequence, bool strict, nb::object selection)
      : selection_(selection),
        options_{sequence, strict,
                 selection.is_none() ? nullptr : nb::cast<Selection*>(selection)} {}

  nb::object unknown_field() const { return unknown_field_; }

  void CheckAll(const Chunk& chunk) {
    Run(chunk, [](Parser& parser, const Records& records) { return Check(parser, records), 0; });
  }

  nb::object Json(const Chunk& chunk, bool flat) {
    return Lines(chunk, flat ? JsonForm::kFlat : JsonForm::kNested);
  }

  nb::object ExactJson(const Chunk& chunk) { return Lines(chunk, JsonForm::kExact); }

  std::unique_ptr<Rows> ToRows(nb::handle held) {
    const Chunk& chunk = nb::cast<const Chunk&>(held);
    auto rows = std::make_unique<Rows>(options_, nb::borrow(held));
    WithoutGil([&] { rows->Parse(chunk.records); });
    NoteUnknown(rows->parser(), chunk);
    return rows;
  }

  Chunk Projected(const Chunk& chunk) { return chunk.WithPayloads(Run(chunk, Project)); }
  Chunk Canonical(const Chunk& chunk) { return chunk.WithPayloads(Run(chunk, Canonicalize)); }

  Chunk Renamed(const Chunk& chunk, const Names& names) {
    return chunk.WithPayloads(Run(chunk, [&](Parser& parser, const Records& records) {
      return Rename(parser, records, names);
    }));
  }

  std::vector<Tally> Tallies(const Chunk& chunk, bool gather) {
    if (gather) KeepFreedPages();
    return Run(chunk, [&](Parser& parser, const Records& records) {
      return Survey(parser, records, gather);
    });
  }

  nb::list Pieces(const Chunk& chunk, const std::vector<std::string>& apart) {
    nb::list listed;
    for (const RecordPieces& record : Run(chunk, [&](Parser& parser, const Records& records) {
           return FindPieces(parser, records, apart);
         })) {
      listed.append(record ? nb::object(ToList(*record)) : nb::none());
    }
    return listed;
  }

  SharedColumns ToColumns(nb::handle held, const Wanted& wanted, bool closed, bool for_arrow) {
    const Chunk& chunk = nb::cast<const Chunk&>(held);
    std::vector<ColumnSpec> specs;
    for (const auto& [name, is_list, kind] : wanted) {
      specs.push_back({name, is_list, KindNamed(kind), !for_arrow});
    }
    const auto parser = std::make_shared<Parser>(options_);
    const auto decoded = std::make_shared<const Columns>(WithoutGil(
        [&] { return DecodeColumns(*parser, chunk.records, std::move(specs), closed); }));
    NoteUnknown(*parser, chunk);
    return for_arrow ? SharedColumns{decoded, {}, {}}
                     : SharedColumns{decoded, nb::borrow(held), parser};
  }

 private:
  template <typename Job>
  std::invoke_result_t<Job, Parser&, const Records&> Run(const Chunk& chunk, Job job) {
    Parser parser(options_);
    auto result = WithoutGil([&] { return job(parser, chunk.records); });
    NoteUnknown(parser, chunk);
    return result;
  }

  nb::object Lines(const Chunk& chunk, JsonForm form) {
    return ToMemoryView(Run(chunk, [&](Parser& parser, const Records& records) {
      return WriteJson(parser, records, form);
    }));
  }

  void NoteUnknown(const Parser& parser, const Chunk& chunk) {
    if (parser.first_unknown() && unknown_field_.is_none()) {
      unknown_field_ = chunk.Place(*parser.first_unknown());
    }
  }

  nb::object selection_;
  ParseOptions options_;
  nb::object unknown_field_ = nb::none();
};

template <Range Tally::* kRange, size_t Range::* kEnd>
std::optional<size_t> RangeEnd(const Tally& tally) {
  const Range& range = tally.*kRange;
  return range.empty() ? std::nullopt : std::optional(range.*kEnd);
}

nb::dict FirstOfEachKind(const Tally& tally) {
  nb::dict kinds;
  for (size_t kind = 0; kind < tally.first_with_kind.size(); ++kind) {
    if (tally.first_with_kind[kind]) kinds[kKindNames[kind]] = *tally.first_with_kind[kind];
  }
  return kinds;
}

}  // namespace

void BindDecoder(nb::module_& module) {
  module.attr("MAX_FEATURES") = kMaxFeatures;
  nb::class_<Selection>(module, "Selection")
      .def(nb::init<std::vector<std::string>, const Selection*>(), "patterns"_a,
           "excluded"_a.none() = nb::none(), nb::keep_alive<1, 3>())
      .def_prop_ro("excluded", &Selection::excluded, nb::rv_policy::reference)
      .def("matches", &Selection::Matches)
      .def("unmatched", &Selection::Unmatched);

  nb::class_<Tally> tallies(module, "Tally");
  BindGathered(module, tallies);
  tallies.def_ro("name", &Tally::name)
      .def_ro("is_list", &Tally::is_list)
      .def_ro("present", &Tally::present)
      .def_ro("no_kind", &Tally::no_kind)
      .def_ro("empty", &Tally::empty)
      .def_prop_ro("min_length", RangeEnd<&Tally::lengths, &Range::least>)
      .def_prop_ro("max_length", RangeEnd<&Tally::lengths, &Range::most>)
      .def_prop_ro("min_steps", RangeEnd<&Tally::steps, &Range::least>)
      .def_prop_ro("max_steps", RangeEnd<&Tally::steps, &Range::most>)
      .def_prop_ro("kinds", FirstOfEachKind)
      .def_ro("text_values", &Tally::text_values)
      .def_prop_ro("binary_heads", [](const Tally& tally) {
        return nb::bytes(tally.binary_heads.data(), tally.binary_heads.size());
      });

  nb::class_<Decoder>(module, "Decoder")
      .def(nb::init<bool, bool, nb::object>(), nb::kw_only(), "sequence"_a, "strict"_a,
           "selection"_a.none())
      .def("unknown_field", &Decoder::unknown_field)
      .def("check", &Decoder::CheckAll)
      .def("json", &Decoder::Json, "chunk"_a, nb::kw_only(), "flat"_a)
      .def("exact_json", &Decoder::ExactJson)
      .def("rows", &Decoder::ToRows)
      .def("project", &Decoder::Projected)
      .def("rename", &Decoder::Renamed)
      .def("canonical", &Decoder::Canonical)
      .def("pieces", &Decoder::Pieces)
      .def("survey", &Decoder::Tallies, "chunk"_a, nb::kw_only(), "gather"_a = false)
      .def("columns", &Decoder::ToColumns, "chunk"_a, "wanted"_a, nb::kw_only(), "closed"_a,
           "for_arrow"_a = false);
}

}  // namespace tfrkit
