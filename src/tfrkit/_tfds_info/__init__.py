"""The files that describe a TFDS dataset, from text and to text. No I/O."""

MAX_SHARDS = 1_000_000
