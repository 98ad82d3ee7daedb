#include "bindings/chunk.h"

#include "bindings/numpy.h"
#include "core/framing.h"

namespace tfrkit {
namespace {

using namespace nb::literals;

Payloads CopyPayloads(nb::iterable items) {
  Payloads payloads;
  for (nb::handle item : items) {
    const HeldBytes held(item);
    if (held.bytes.size() > kMaxRecordBytes) {
      BadRecord bad("the record is larger than the limit of 2 GiB");
      bad.index = payloads.ends.size();
      throw bad;
    }
    payloads.bytes.Append(held.bytes);
    payloads.EndOne();
  }
  return payloads;
}

// Keeps only the sources that the chosen records use.
template <typename IndexAt>
Chunk Gather(const Chunk& chunk, size_t count, IndexAt index_at) {
  constexpr uint32_t kUnused = UINT32_MAX;
  std::vector<uint32_t> renumbered(chunk.sources.size(), kUnused);
  Chunk out;
  out.records.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    Record& record = out.records.emplace_back(chunk.records.at(index_at(i)));
    if (renumbered[record.source] == kUnused) {
      renumbered[record.source] = out.sources.size();
      out.sources.push_back(chunk.sources[record.source]);
    }
    record.source = renumbered[record.source];
  }
  return out;
}

nb::object Slice(nb::handle self, nb::slice span) {
  const Chunk& chunk = nb::cast<const Chunk&>(self);
  const auto bounds = span.compute(chunk.records.size());
  const Py_ssize_t start = bounds.get<0>(), step = bounds.get<2>();
  const size_t count = bounds.get<3>();
  if (count == chunk.records.size() && step == 1) return nb::borrow(self);
  return nb::cast(Gather(chunk, count, [=](Py_ssize_t i) { return start + i * step; }));
}

Chunk Take(const Chunk& chunk, nb::handle indices) {
  ImportNumPy();
  const nb::object array = Own(PyArray_FROMANY(indices.ptr(), NPY_INT64, 1, 1, NPY_ARRAY_IN_ARRAY));
  const int64_t* index = ArrayData<int64_t>(array);
  return Gather(chunk, PyArray_DIM(AsArray(array), 0), [=](size_t i) { return index[i]; });
}

Chunk Join(nb::iterable chunks) {
  Chunk out;
  for (nb::handle item : chunks) {
    const Chunk& chunk = nb::cast<const Chunk&>(item);
    const size_t first = out.records.size();
    out.records.insert(out.records.end(), chunk.records.begin(), chunk.records.end());
    for (size_t i = first; i < out.records.size(); ++i) out.records[i].source += out.sources.size();
    out.sources.insert(out.sources.end(), chunk.sources.begin(), chunk.sources.end());
  }
  return out;
}

Chunk Compact(const Chunk& chunk) {
  return chunk.WithPayloads(WithoutGil([&] {
    Payloads payloads;
    payloads.bytes.Room(PayloadBytes(chunk.records));
    for (const Record& record : chunk.records) {
      payloads.bytes.Append(record.payload());
      payloads.EndOne();
    }
    return payloads;
  }));
}

Chunk Placed(Chunk chunk, nb::object origin, int64_t number) {
  for (auto& source : chunk.sources) source.origin = origin;
  for (Record& record : chunk.records) {
    record.number = number++;
    record.offset = kNoOffset;
  }
  return chunk;
}

nb::object AllPayloads(const Chunk& chunk) {
  nb::object list = Own(PyList_New(chunk.records.size()));
  for (size_t i = 0; i < chunk.records.size(); ++i) {
    PyList_SET_ITEM(list.ptr(), i, ToBytes(chunk.records[i].payload()).release().ptr());
  }
  return list;
}

template <auto kField>
nb::object FieldArray(const Chunk& chunk) {
  nb::object array = NewArray(NPY_INT64, chunk.records.size());
  int64_t* out = ArrayData<int64_t>(array);
  for (const Record& record : chunk.records) *out++ = record.*kField;
  return array;
}

}  // namespace

Chunk Chunk::FromPayloads(Payloads payloads, nb::object origin, int64_t number) {
  Chunk places{{}, {{nb::none(), std::move(origin)}}};
  for (size_t i = 0; i < payloads.ends.size(); ++i) {
    places.records.push_back({nullptr, 0, 0, number++, kNoOffset});
  }
  return places.WithPayloads(std::move(payloads));
}

Chunk Chunk::WithPayloads(Payloads payloads) const {
  if (payloads.ends.size() != records.size()) {
    throw nb::value_error("there must be one payload for each record");
  }
  const HeldBytes held(ToMemoryView(std::move(payloads.bytes)));
  Chunk out = *this;
  size_t start = 0;
  for (size_t i = 0; i < records.size(); start = payloads.ends[i++]) {
    out.records[i].data = held.bytes.data() + start;
    out.records[i].size = payloads.ends[i] - start;
  }
  for (Source& source : out.sources) source.memory = held.owner;
  return out;
}

nb::object Chunk::Place(size_t index) const {
  const Record& record = records.at(index);
  const nb::object offset = record.offset == kNoOffset ? nb::none() : nb::cast(record.offset);
  return nb::make_tuple(sources[record.source].origin, record.number, offset);
}

void BindChunk(nb::module_& module) {
  nb::class_<Chunk>(module, "Chunk")
      .def(
          "__init__",
          [](Chunk* self, nb::iterable payloads, nb::object origin, int64_t number) {
            new (self) Chunk(Chunk::FromPayloads(CopyPayloads(payloads), origin, number));
          },
          "payloads"_a, "origin"_a = nb::none(), "number"_a = 0)
      .def_static("join", Join)
      .def("__len__", [](const Chunk& chunk) { return chunk.records.size(); })
      .def("__getitem__", Slice)
      .def("take", Take)
      .def("compact", Compact)
      .def("placed", Placed, "origin"_a, "number"_a)
      .def("with_payloads",
           [](const Chunk& chunk, nb::iterable payloads) {
             return chunk.WithPayloads(CopyPayloads(payloads));
           })
      .def_prop_ro("nbytes", [](const Chunk& chunk) { return PayloadBytes(chunk.records); })
      .def("payload", [](const Chunk& chunk,
                         size_t index) { return ToBytes(chunk.records.at(index).payload()); })
      .def("payloads", AllPayloads)
      .def("place", &Chunk::Place)
      .def("sizes", FieldArray<&Record::size>)
      .def("offsets", FieldArray<&Record::offset>)
      .def("framed", [](const Chunk& chunk) {
        return ToMemoryView(WithoutGil([&] { return Frame(chunk.records); }));
      });
}

}  // namespace tfrkit
