"""Makes the checksums of a changed index right again, by the formats that the manual gives."""

import struct

from support.records import masked_crc


def mend_gzip_index(data):
    (places,) = struct.unpack_from("<Q", data, 28)
    data[40:44] = masked_crc(bytes(data[:40] + data[44 : 44 + 50 * places]))


def mend_step_index(data):
    count, _, named = struct.unpack_from("<QII", data, 20)
    listings = 40 + named + 36 * count
    for row in range(40 + named, min(listings, len(data) - 35), 36):
        start, *_, features = struct.unpack_from("<q4I", data, row + 8)
        data[row + 32 : row + 36] = masked_crc(bytes(data[listings + start :][: 28 * features]))
    data[36:40] = masked_crc(bytes(data[:36] + data[40:listings]))
