"""The files that describe a TFDS dataset, parsed from text. No I/O."""

MAX_SHARDS = 1_000_000
