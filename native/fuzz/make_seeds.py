"""Writes the fuzzers' first inputs. Usage: make_seeds.py FOLDER"""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from support.examples import Empty, example, sequence_example
from support.messages import double, floats, nested, number, varints
from support.records import field, frame, varint, write_bytes


def feature(rng: random.Random) -> object:
    count = rng.choice([1, 2, 50])
    return rng.choice(
        [
            None,
            Empty(rng.choice(["int64", "float", "bytes"])),
            [rng.randrange(-1, 1 << rng.choice([3, 7, 20, 62])) for _ in range(count)],
            [rng.choice([-1.0, rng.gauss(0, 1e4)]) for _ in range(count)],
            [rng.randbytes(count), 'é"\n😀 text' * rng.randrange(4)],
        ]
    )


def kinds(rng: random.Random, depth: int) -> bytes:
    """A payload for kinds.proto."""
    inner = kinds(rng, depth - 1) if depth else b""
    parts = [
        *(number(at, rng.choice([1, 2, -3, 9])) for at in (1, 10, 11, 16, 300)),
        *(double(at, rng.gauss(0, 1e7)) for at in (2, 9)),
        *(field(at, inner) for at in (4, 5, 14, 15)),
        *(varints(at, *rng.choices([1, 2, 300], k=rng.choice([2, 40]))) for at in (7, 10)),
        field(3, "é".encode()),
        field(5, number(1, 300) + double(2, 0.5)) * 3,
        b"\x33" + field(2, inner) + b"\x34",
        floats(8, 0.1, float("nan")),
        field(12, field(1, b"key") + field(2, inner)),
        field(13, b"\x0d\1\0\0\0" + field(2, b"value")),
    ]
    return b"".join(rng.choices(parts, k=6))


def main() -> None:
    folder, rng = Path(sys.argv[1]), random.Random(0)
    write_bytes(folder / "any_message/deep", nested(100, 4, b""))
    for seed in range(40):
        write_bytes(folder / f"any_message/{seed}", kinds(rng, 2))
        features = {name: feature(rng) for name in ("a", "a/longer/name", "b" * seed)}
        payloads = [
            example(features),
            sequence_example(features, {"s": [feature(rng)] * 2, "one": [feature(rng)]}),
        ]
        write_bytes(folder / f"example/{seed}", payloads[seed % 2] * (1 + seed // 20))
        delimited = b"".join(varint(len(payload)) + payload for payload in payloads)
        write_bytes(folder / f"framing/{seed}", frame(*payloads) if seed % 4 else delimited)


if __name__ == "__main__":
    main()
