"""Makes TFRecord files and wire-format messages, with Google's CRC32C."""

import struct
from pathlib import Path

import google_crc32c


def masked_crc(data):
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def header(length):
    packed = struct.pack("<Q", length)
    return packed + masked_crc(packed)


def frame(*payloads):
    return b"".join(header(len(payload)) + payload + masked_crc(payload) for payload in payloads)


def unframe(data):
    payloads, offset = [], 0
    while offset < len(data):
        (length,) = struct.unpack_from("<Q", data, offset)
        payloads.append(data[offset + 12 : offset + 12 + length])
        assert data[offset : offset + length + 16] == frame(payloads[-1])
        offset += length + 16
    return payloads


def write_bytes(path, data):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def write_records(path, payloads):
    return write_bytes(path, frame(*payloads))


def varint(value):
    value &= (1 << 64) - 1
    groups = [value >> shift & 127 for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes(group | 128 for group in groups[:-1]) + bytes(groups[-1:])


def field(number, body):
    """A length-delimited field."""
    return varint(number << 3 | 2) + varint(len(body)) + body
