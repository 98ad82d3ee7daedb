#include "core/framing.h"

#include <nanobind/stl/optional.h>

#include "bindings/chunk.h"
#include "core/crc32c.h"

namespace tfrkit {
namespace {

using namespace nb::literals;

constexpr const char* kStopNames[] = {"more", "full", "header", "payload", "limit"};

nb::object Scan(nb::handle data, nb::object origin, int64_t number, int64_t offset, bool delimited,
                bool check_crc) {
  const HeldBytes held(data);
  const Layout layout = delimited   ? Layout::kDelimited
                        : check_crc ? Layout::kChecked
                                    : Layout::kUnchecked;
  ScanResult found = WithoutGil([&] { return ScanRecords(held.bytes, layout, number, offset); });
  return nb::make_tuple(Chunk{std::move(found.records), {{held.owner, origin}}}, found.used,
                        kStopNames[static_cast<int>(found.stop)], found.next_size);
}

}  // namespace

void BindFraming(nb::module_& module) {
  module.def("masked_crc", [](nb::handle data) { return MaskedCrc(HeldBytes(data).bytes); });
  module.def("header_length", [](nb::handle data) { return HeaderLength(HeldBytes(data).bytes); });
  module.def("length_for_checksum", LengthForMaskedCrc);
  module.def("find_header", [](nb::handle data) { return FindHeader(HeldBytes(data).bytes); });
  module.def("scan", Scan, "data"_a, "origin"_a.none(), "number"_a, "offset"_a, nb::kw_only(),
             "delimited"_a, "check_crc"_a);
}

}  // namespace tfrkit
