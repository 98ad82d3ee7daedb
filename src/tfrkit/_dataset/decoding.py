"""A dataset's record type, fixed once, and the messages about records that do not fit it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from tfrkit._dataset.damage import SKIPPING_IMAGES, BadImageError
from tfrkit._dataset.options import Options
from tfrkit._errors import DataError, LossWarning
from tfrkit._framing.origin import Origin, error_at, place_text
from tfrkit._framing.parts import Item
from tfrkit._native import BadRecord, Chunk, Selection, WrongType
from tfrkit._parse import BadImageRecord
from tfrkit._records.base import Overfull, Reading, RecordType
from tfrkit._records.recognition import closer_name, fitting_name, named_type, recognise

if TYPE_CHECKING:
    from tfrkit._dataset.source_columns import SourceColumns

Result = TypeVar("Result")


class Decoding:
    def __init__(self, options: Options, recognised: str | None = None) -> None:
        self._options = options
        self.selection = options.selection()
        # It matches every name, and so learns which of the old ones there are.
        self.renamed = Selection([*dict(options.renames), "*"]) if options.renames else None
        self._type: RecordType | None = None
        self._told: set[str] = set()
        # Of the files that have been decoded, by path.
        self.origins: dict[str, Origin] = {}
        if options.record != "auto" or options.proto is not None:
            self._settle(named_type(options.record, options.proto, Reading(False, self.selection)))
        elif recognised:
            self._settle(named_type(recognised, None, Reading(True, self.selection)))

    def __reduce__(self) -> tuple[type[Decoding], tuple[Options, str | None]]:
        return Decoding, (self._options, self._type.name if self._type else None)

    @property
    def is_settled(self) -> bool:
        return self._type is not None

    @property
    def record_type(self) -> RecordType:
        """Example, for a dataset that has shown no record."""
        return self._type or named_type("example", None, Reading(True, self.selection))

    def recognising(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if isinstance(item, Origin):
                self.origins[item.path] = item
            if self._type is None and isinstance(item, Chunk):
                self._settle(self._closer_type(item) or recognise(item, self.selection))
            elif self._type is None and isinstance(item, Origin) and item.header:
                self._settle(recognise(Chunk([]), self.selection, header=item.header))
            elif self._type is None and isinstance(item, Origin) and item.record_type:
                self._settle(named_type(item.record_type, None, Reading(False, self.selection)))
            yield item

    @cached_property
    def source_columns(self) -> SourceColumns:
        from tfrkit._dataset.source_columns import SourceColumns

        return SourceColumns(self._options, self.selection)

    def _settle(self, found: RecordType) -> None:
        if self._options.with_source:
            from tfrkit._dataset.with_source import with_source

            found = with_source(found, self.source_columns)
        if self.renamed:
            from tfrkit._dataset.renaming import Renamed

            found = Renamed(found, dict(self._options.renames), self.renamed)
        self._type = found

    def _closer_type(self, chunk: Chunk) -> RecordType | None:
        """Whoever selects a field by its number wants `fields`."""
        options = self._options
        by_number = any(map(str.isdecimal, [*(options.select or ()), *(options.exclude or ())]))
        if not options.prefers_names or by_number or fitting_name(chunk) != "fields":
            return None
        name = closer_name(chunk)
        return named_type(name, None, Reading(False, self.selection)) if name else None

    def outcome(
        self, work: Callable[[RecordType, Chunk], Result], chunk: Chunk, unit: int
    ) -> Iterator[Result | BadImageError]:
        """Does the work now. The iterator gives the result, and then raises any error.

        A chunk that swells too much is left to the iterator, `unit` records at a time.
        """
        try:
            return iter([work(self.record_type, chunk)])
        except BadRecord as bad:
            if isinstance(bad, BadImageRecord) and self._options.on_bad_image == "skip":
                return self._around_bad_images(work, chunk, unit)
            if isinstance(bad, Overfull) and len(chunk) > unit:
                pieces = (chunk[start : start + unit] for start in range(0, len(chunk), unit))
                return (result for piece in pieces for result in self.outcome(work, piece, unit))
            error, before = self.explain(bad, chunk), chunk[: bad.args[0]]
        results, earlier = self.attempt(work, before)
        return _then_raising(results, earlier or error)

    def _around_bad_images(
        self, work: Callable[[RecordType, Chunk], Result], chunk: Chunk, unit: int
    ) -> Iterator[Result | BadImageError]:
        for start in range(0, len(chunk), unit):
            piece = chunk[start : start + unit]
            while piece:
                try:
                    results: Iterable[Result | BadImageError] = [work(self.record_type, piece)]
                except BadImageRecord as bad:
                    yield _bad_image(bad, piece)
                    piece = Chunk.join([piece[: bad.args[0]], piece[bad.args[0] + 1 :]])
                    continue
                except BadRecord:
                    results = self.outcome(work, piece, unit)
                yield from results
                break

    def attempt(
        self, work: Callable[[RecordType, Chunk], Result], chunk: Chunk
    ) -> tuple[list[Result], DataError | None]:
        """The result for the records before the first bad one, and the error about that one."""
        error = None
        while chunk:
            try:
                return [work(self.record_type, chunk)], error
            except BadRecord as bad:
                error, chunk = self.explain(bad, chunk), chunk[: bad.args[0]]
        return [], error

    def explain(self, bad: BadRecord, chunk: Chunk) -> DataError:
        if isinstance(bad, BadImageRecord):
            return _bad_image(bad, chunk)
        index, cause = bad.args
        advice = ""
        if isinstance(bad, WrongType):
            fitting, ours = fitting_name(chunk[index : index + 1]), self.record_type.name
            advice = f"Use -r {fitting} to read it."
            if fitting == "fields" and self._decodes_leniently(chunk[index : index + 1]):
                advice = f"Use -r {ours} to read it as protobuf would, or -r fields to see it all."
        return error_at(chunk, index, cause, advice)

    def report_unknown_fields(self) -> None:
        found = self.record_type.unknown_field()
        if found and self._is_news("unknown fields"):
            warnings.warn(
                f"{place_text(found)}: fields that"
                f" {self.record_type.name} does not have are left out, here and wherever else"
                " they occur. Use -r auto or -r fields to see them.",
                LossWarning,
                stacklevel=2,
            )

    def report_unmatched(self) -> None:
        excluded = self.selection and self.selection.excluded
        options = self._options
        for name, selection, given in (
            ("select", self.selection, options.select or ()),
            ("exclude", excluded, options.exclude or ()),
            ("rename", self.renamed, dict(options.renames)),
        ):
            for pattern in selection.unmatched() if selection else ():
                if pattern in given and self._is_news(f"{name} {pattern}"):
                    message = f"{name} {pattern!r} matched nothing in the records read."
                    warnings.warn(message, stacklevel=2)

    def _is_news(self, subject: str) -> bool:
        is_news = subject not in self._told
        self._told.add(subject)
        return is_news

    def _decodes_leniently(self, chunk: Chunk) -> bool:
        if not self.record_type.reading.strict:
            return False
        try:
            named_type(self.record_type.name, None, Reading()).check(chunk)
        except BadRecord:
            return False
        return True


def _bad_image(bad: BadImageRecord, chunk: Chunk) -> BadImageError:
    origin, number, offset = chunk.place(bad.args[0])
    return BadImageError(bad.args[1], origin.path, number, offset, SKIPPING_IMAGES)


def _then_raising(results: Iterable[Result], error: DataError) -> Iterator[Result]:
    yield from results
    raise error
