// Any bytes as a file: what the scan accepts must frame back to the same bytes.
#include "core/framing.h"

#include "core/crc32c.h"
#include "fuzz/require.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace tfrkit;
  const ByteView bytes(data, size);
  OnBothPaths([&] { return MaskedCrc(bytes); });
  for (const Layout layout : {Layout::kChecked, Layout::kUnchecked, Layout::kDelimited}) {
    const ScanResult found = ScanRecords(bytes, layout, 0, 0);
    REQUIRE(found.used <= size);
    const Buffer framed = Frame(found.records);
    if (layout == Layout::kChecked) REQUIRE(framed.view() == bytes.substr(0, found.used));
    const ScanResult again = ScanRecords(framed.view(), Layout::kChecked, 0, 0);
    REQUIRE(again.records.size() == found.records.size());
  }
  if (const auto at = OnBothPaths([&] { return FindHeader(bytes); })) {
    REQUIRE(HeaderLength(bytes.substr(*at)) == LengthForMaskedCrc(Load<uint32_t>(data + *at + 8)));
  }
  return 0;
}
