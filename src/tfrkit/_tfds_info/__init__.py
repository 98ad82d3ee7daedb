"""The files that describe a TFDS dataset, parsed from text. No I/O."""
