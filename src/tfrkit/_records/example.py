"""Example and SequenceExample, decoded by the C++ core."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tfrkit._native import Chunk, Decoder
from tfrkit._records.base import FeatureType, Printing, Reading, Row

if TYPE_CHECKING:
    from collections.abc import Iterable


class Example(FeatureType):
    name = "example"

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.decoder = Decoder(
            sequence=self.sequence, strict=reading.strict, selection=reading.selection
        )

    def check(self, chunk: Chunk) -> None:
        self.decoder.check(chunk)

    def lines(self, chunk: Chunk, printing: Printing) -> bytes | memoryview:
        if not (printing.text or printing.tensors):
            return self.decoder.json(chunk, flat=printing.flat)
        from tfrkit._records import example_printing

        if printing.text:
            return example_printing.as_text(self, chunk)
        return example_printing.with_tensors(self, chunk, flat=printing.flat)

    def rows(self, chunk: Chunk) -> Iterable[Row]:
        return self.decoder.rows(chunk)

    def unknown_field(self) -> tuple[Any, int, int | None] | None:
        return self.decoder.unknown_field()


class SequenceExample(Example):
    name = "sequence_example"
    sequence = True

    def resembles(self, chunk: Chunk) -> bool:
        self.check(chunk)
        if [tally.name for tally in self.decoder.survey(chunk[:1]) if tally.is_list] != [""]:
            return True
        from tfrkit._records.prediction_log import is_classify_log_without_model

        return not is_classify_log_without_model(chunk.payload(0))
