#include "core/framing.h"

#include "core/crc32c.h"

namespace tfrkit {
namespace {

constexpr size_t kRunBytes = 1 << 20;
constexpr size_t kRunRecords = 1 << 15;

struct Header {
  uint64_t length = 0;
  size_t size = 0;  // 0 if there is no header, for the reason in `stop`.
  Stop stop = Stop::kMore;
};

TFRKIT_INLINE Header ReadFixedHeader(ByteView bytes, bool checked) {
  if (bytes.size() < kHeaderBytes) return {};
  const auto length = Load<uint64_t>(bytes.data());
  const auto checksum = Load<uint32_t>(bytes.data() + 8);
  // Even unchecked, a block of zeros must not pass for empty records.
  const bool holds = checked ? checksum == MaskedCrcOfLength(length) : (length | checksum) != 0;
  return holds ? Header{length, kHeaderBytes} : Header{0, 0, Stop::kHeader};
}

Header ReadVarintHeader(ByteView bytes) {
  uint64_t length = 0;
  for (size_t i = 0; i < 10; ++i) {
    if (i == bytes.size()) return {};
    length |= uint64_t{Byte(&bytes[i]) & 0x7fu} << 7 * i;
    if (Byte(&bytes[i]) < 0x80) return {length, i + 1};
  }
  return {0, 0, Stop::kHeader};
}

}  // namespace

ScanResult ScanRecords(ByteView bytes, Layout layout, int64_t number, int64_t offset) {
  const bool delimited = layout == Layout::kDelimited, checked = layout == Layout::kChecked;
  Records records;
  size_t used = 0;
  const auto stopped = [&](Stop stop, uint64_t next_size = 0) {
    return ScanResult{std::move(records), used, stop, next_size};
  };
  while (used < kRunBytes && records.size() < kRunRecords) {
    const ByteView rest = Between(bytes.data() + used, End(bytes));
    const Header header = delimited ? ReadVarintHeader(rest) : ReadFixedHeader(rest, checked);
    if (header.size == 0) return stopped(header.stop);
    if (header.length > kMaxRecordBytes) return stopped(Stop::kLimit);
    const size_t size = header.size + header.length + (delimited ? 0 : kFooterBytes);
    if (size > rest.size()) return stopped(Stop::kMore, size);
    const ByteView payload(rest.data() + header.size, header.length);
    if (checked && MaskedCrc(payload) != Load<uint32_t>(End(payload))) {
      return stopped(Stop::kPayload, size);
    }
    if (used == 0) records.reserve(std::min(kRunRecords, std::min(rest.size(), kRunBytes) / size));
    records.push_back({payload.data(), static_cast<uint32_t>(payload.size()), 0, number++,
                       offset + static_cast<int64_t>(used)});
    used += size;
  }
  return stopped(Stop::kFull);
}

std::optional<uint64_t> HeaderLength(ByteView bytes) {
  const Header header = ReadFixedHeader(bytes, true);
  return header.size == 0 ? std::nullopt : std::optional(header.length);
}

std::optional<size_t> FindHeader(ByteView bytes) {
  // Zeros are the commonest damage.
  const uint32_t of_zero = MaskedCrcOfLength(0);
  for (size_t at = 0; at + kHeaderBytes <= bytes.size(); ++at) {
    const auto length = Load<uint64_t>(&bytes[at]);
    if (length > kMaxRecordBytes) continue;
    if (Load<uint32_t>(&bytes[at + 8]) == (length == 0 ? of_zero : MaskedCrcOfLength(length))) {
      return at;
    }
  }
  return std::nullopt;
}

Buffer Frame(const Records& records) {
  Buffer out;
  out.Room(PayloadBytes(records) + records.size() * (kHeaderBytes + kFooterBytes));
  for (const Record& record : records) {
    out.Push<uint64_t>(record.size);
    out.Push(MaskedCrcOfLength(record.size));
    out.Append(record.payload());
    out.Push(MaskedCrc(record.payload()));
  }
  return out;
}

}  // namespace tfrkit
