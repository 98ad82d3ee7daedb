"""Writes the fuzzers' first inputs. Usage: make_seeds.py FOLDER"""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from support.examples import Empty, example, sequence_example
from support.records import frame, varint, write_bytes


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


def main() -> None:
    folder, rng = Path(sys.argv[1]), random.Random(0)
    for number in range(40):
        features = {name: feature(rng) for name in ("a", "a/longer/name", "b" * number)}
        payloads = [
            example(features),
            sequence_example(features, {"s": [feature(rng)] * 2, "one": [feature(rng)]}),
        ]
        write_bytes(folder / f"example/{number}", payloads[number % 2] * (1 + number // 20))
        delimited = b"".join(varint(len(payload)) + payload for payload in payloads)
        write_bytes(folder / f"framing/{number}", frame(*payloads) if number % 4 else delimited)


if __name__ == "__main__":
    main()
