"""Writes rides.tfrecord, the sample that the manual uses: 200 made-up taxi rides.

Usage: python examples/make_rides.py [OUT]
"""

import random
import sys
from pathlib import Path

import numpy as np

import tfrkit


def ride(number: int, rng: random.Random) -> dict[str, object]:
    miles = round(0.3 + 14 * rng.random() ** 2, 1)
    payment = "card" if rng.random() < 0.6 else "cash"
    stops = 1 + int(6 * rng.random())
    route = [round(base + rng.random() / 5, 4) for _ in range(stops) for base in (41.8, -87.8)]
    row: dict[str, object] = {
        "ride_id": f"r{number:04}",
        "payment": payment,
        "miles": np.float32(miles),
        "fare": np.float32(round(3.25 + 2.25 * miles + rng.random(), 2)),
        "seconds": 60 * int(2 + miles * (2 + 2 * rng.random())),
        "tipped": rng.random() < (0.9 if payment == "card" else 0.1),
        "route": np.array(route, np.float32),
    }
    if rng.random() < 0.7:
        row["company"] = ("Blue Cab", "Green Cab", "Red Cab")[int(3 * rng.random())]
    return row


def main() -> None:
    out = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("rides.tfrecord")
    rng = random.Random(1)
    with tfrkit.Writer(out, overwrite=True) as writer:
        for number in range(200):
            writer.write(ride(number, rng))


if __name__ == "__main__":
    main()
