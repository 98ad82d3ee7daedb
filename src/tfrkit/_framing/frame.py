"""The bytes around a TFRecord payload: its length with a checksum before, and a checksum after."""

HEADER_BYTES = 12
FOOTER_BYTES = 4
FRAMING_BYTES = HEADER_BYTES + FOOTER_BYTES
# Larger records are read one at a time.
LARGE_RECORD_BYTES = 64 << 20
