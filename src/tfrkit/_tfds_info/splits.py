"""Split expressions such as `train[:10%]+test`, resolved as TFDS resolves them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from tfrkit._errors import UsageError, counted
from tfrkit._tfds_info.info import DatasetInfo, SplitInfo

_TERM = r"(?P<name>[^\[\]]+)(?:\[(?P<slice>[^\[\]]*)\])?"
_BOUND = r"(?P<value>-?(?:{0}(?:\.(?:{0})?)?|\.{0}))(?P<unit>%|shard)?".format(r"\d+(?:_\d+)*")
_FORMS = "write NAME, NAME[:100], NAME[10%:20%] or NAME[2shard], joined with +"


@dataclass(frozen=True)
class ShardSlice:
    """Records `start` to `stop` of a shard that holds `length`. No `stop` means to its end."""

    split: str
    shard_name: str
    start: int
    stop: int | None
    length: int | None


def resolve_split(
    info: DatasetInfo, expression: str, count: Callable[[str], int] | None = None
) -> tuple[tuple[str, ...], list[ShardSlice]]:
    """The names of the splits that `expression` uses, and its slices in reading order.

    `count` gives the records in a shard of that name, to slice a split that lists no lengths.
    """
    names: list[str] = []
    slices: list[ShardSlice] = []
    for term in expression.replace(" ", "").split("+"):
        match = re.fullmatch(_TERM, term)
        if not match:
            raise UsageError(f"{expression!r} is not a split: {_FORMS}.")
        for split in _named(info, match["name"], sliced=match["slice"] is not None):
            names.append(split.name)
            if count and match["slice"] is not None and split.shard_lengths is None:
                split = replace(split, shard_lengths=tuple(map(count, split.shard_names)))
            try:
                slices += _slices(split, match["slice"])
            except ValueError as error:
                raise UsageError(f"split {term!r}: {error}.") from error
    return tuple(dict.fromkeys(names)), slices


def _named(info: DatasetInfo, name: str, *, sliced: bool) -> list[SplitInfo]:
    if name in info.splits:
        return [info.splits[name]]
    if name != "all":
        raise UsageError(f"there is no split {name!r}. The splits are: {', '.join(info.splits)}.")
    if sliced:
        raise UsageError("'all' cannot be sliced: slice each split, and join them with +.")
    return list(info.splits.values())


def _slices(split: SplitInfo, selector: str | None) -> Iterator[ShardSlice]:
    lengths = split.shard_lengths
    if selector is None:
        for index, name in enumerate(split.shard_names):
            yield ShardSlice(split.name, name, 0, None, lengths[index] if lengths else None)
        return
    if lengths is None:
        raise ValueError("dataset_info.json gives no shard lengths, so it cannot be sliced")
    start, stop = _record_range(selector, lengths)
    for name, length in zip(split.shard_names, lengths, strict=True):
        first, last = max(start, 0), min(stop, length)
        if first < last:
            yield ShardSlice(split.name, name, first, last if last < length else None, length)
        start, stop = start - length, stop - length


def _record_range(selector: str, lengths: tuple[int, ...]) -> tuple[int, int]:
    if one := re.fullmatch(r"(-?\d+)shard", selector):
        index = int(one[1])
        if not -len(lengths) <= index < len(lengths):
            raise ValueError(f"it has only {counted(len(lengths), 'shard')}")
        return sum(lengths[:index]), sum(lengths[:index]) + lengths[index]
    ends = selector.split(":")
    bounds = [re.fullmatch(_BOUND, end) for end in ends]
    if len(ends) != 2 or any(end and not bound for end, bound in zip(ends, bounds, strict=True)):
        raise ValueError(_FORMS)
    units = {bound["unit"] for bound in bounds if bound and bound["unit"]}
    if len(units) > 1:
        raise ValueError("its ends are in different units")
    unit = units.pop() if units else "record"
    start, stop = (
        _boundary(bound["value"], unit, lengths) if bound else default
        for bound, default in zip(bounds, (0, sum(lengths)), strict=True)
    )
    return start, stop


def _boundary(text: str, unit: str, lengths: tuple[int, ...]) -> int:
    total = sum(lengths)
    if unit == "%":
        if abs(float(text)) > 100:
            raise ValueError("a percentage must be between -100 and 100")
        # Half goes to even, and a negative one is rounded before it is counted from the end.
        position = round(float(text) * total / 100)
    elif "." in text:
        raise ValueError("only a percentage may have a fraction")
    elif unit == "shard":
        return sum(lengths[: int(text)])
    elif abs(position := int(text)) > total:
        raise ValueError(f"it has only {counted(total, unit)}")
    return position + total if position < 0 else position
