"""Records whose features have other names, for a conversion."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tfrkit._errors import UsageError
from tfrkit._native import BadRecord, Chunk, Decoder, Selection
from tfrkit._records.base import FeatureType, Reading, RecordType
from tfrkit._records.example import Example, SequenceExample

if TYPE_CHECKING:
    from tfrkit._records.base import Printing, Row
    from tfrkit._schema.schema import FeatureSchema, Schema


def parse_renames(given: Mapping[str, str] | Iterable[str] | None) -> tuple[tuple[str, str], ...]:
    """From a dict, or from texts `OLD=NEW`. Only in a dict can NEW hold an `=`."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        texts = [given] if isinstance(given, str) else list(given or ())
        pairs = [(old, new) for old, _, new in (str(text).rpartition("=") for text in texts)]
        for text, pair in zip(texts, pairs, strict=True):
            if not all(pair):
                raise UsageError(f"--rename takes OLD=NEW, not {text!r}.")
    for pair in pairs:
        if not all(isinstance(n, str) and n.encode(errors="replace").decode() == n for n in pair):
            raise UsageError(f"--rename takes names that are Unicode text, not {pair!r}.")
    for old, count in Counter(old for old, _ in set(pairs)).items():
        if count > 1:
            raise UsageError(f"--rename gives {old!r} {count} names.")
    return tuple(pairs)


def renamed_chunk(decoder: Decoder, chunk: Chunk, names: Mapping[str, str]) -> Chunk:
    try:
        return decoder.rename(chunk, names)
    except BadRecord as bad:
        cause = bad.args[1].replace("is given twice", "would be there twice after --rename")
        raise type(bad)(bad.args[0], cause) from None


def renamed_schema(schema: Schema, names: Mapping[str, str]) -> Schema:
    def renamed(features: dict[str, FeatureSchema]) -> dict[str, FeatureSchema]:
        for name, count in Counter(names.get(old, old) for old in features).items():
            if count > 1:
                raise UsageError(
                    f"--rename gives {count} features of the schema the name {name!r}."
                )
        return {names.get(old, old): facts for old, facts in features.items()}

    return replace(
        schema, features=renamed(schema.features), feature_lists=renamed(schema.feature_lists)
    )


class Renamed(FeatureType):
    """Features are selected by their old names. `met` is told of those that are."""

    def __init__(self, plain: RecordType, names: Mapping[str, str], met: Selection) -> None:
        if not isinstance(plain, FeatureType):
            raise UsageError(
                f"--rename cannot change the fields of {plain.name} records. `tfr sql -o` can"
                " name the columns of their table."
            )
        super().__init__(plain.reading)
        self.name, self.sequence = plain.name, plain.sequence
        self._plain, self._names = plain, names
        self._renaming = Decoder(sequence=plain.sequence, strict=False, selection=met)
        self._renamed = (SequenceExample if plain.sequence else Example)(Reading())
        self.decoder = self._renamed.decoder

    def examples(self, chunk: Chunk) -> Chunk:
        selected = self._plain.decoder.project(self._plain.examples(chunk))
        return renamed_chunk(self._renaming, selected, self._names)

    def check(self, chunk: Chunk) -> None:
        self.examples(chunk)

    def lines(self, chunk: Chunk, printing: Printing) -> bytes | memoryview:
        return self._renamed.lines(self.examples(chunk), printing)

    def rows(self, chunk: Chunk) -> Iterable[Row]:
        return self._renamed.rows(self.examples(chunk))

    def unknown_field(self) -> Any:
        return self._plain.unknown_field()
