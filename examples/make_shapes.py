"""Writes a small object-detection dataset of coloured shapes, to try `tfr view` on.

pip install '.[view]'
python examples/make_shapes.py shapes.tfrecord
tfr view shapes.tfrecord
"""

import argparse
import colorsys
import io
import random
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

import tfrkit

WIDTH, HEIGHT = 320, 240
CLASSES = ("circle", "square", "triangle")


def colour(hue: float, lightness: float) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue % 1, lightness, 0.55))


def draw_shape(canvas: ImageDraw.ImageDraw, name: str, box: list[int], hue: float) -> None:
    left, top, right, bottom = box
    fill = colour(hue, 0.45)
    if name == "circle":
        canvas.ellipse(box, fill)
    elif name == "square":
        canvas.rounded_rectangle(box, 10, fill)
    else:
        canvas.polygon([(left, bottom), ((left + right) / 2, top), (right, bottom)], fill)


def scene(number: int, chance: random.Random) -> dict[str, Any]:
    hue = chance.random()
    image = Image.new("RGB", (WIDTH, HEIGHT), colour(hue, 0.88))
    canvas = ImageDraw.Draw(image)
    labels, boxes = [], []
    for column in chance.sample(range(3), chance.randint(1, 3)):
        side = chance.randint(56, 92)
        left, top = 10 + 102 * column, chance.randint(30, HEIGHT - side - 10)
        labels.append(chance.randrange(len(CLASSES)))
        boxes.append([left, top, left + side, top + side])
        draw_shape(canvas, CLASSES[labels[-1]], boxes[-1], hue + chance.uniform(-0.1, 0.1))
    file = io.BytesIO()
    image.save(file, "PNG")
    sides = {"xmin": WIDTH, "ymin": HEIGHT, "xmax": WIDTH, "ymax": HEIGHT}
    return {
        "image/encoded": file.getvalue(),
        "image/filename": f"scene-{number}.png",
        "image/height": HEIGHT,
        "image/width": WIDTH,
        "image/object/class/label": [label + 1 for label in labels],
        "image/object/class/text": [CLASSES[label] for label in labels],
    } | {
        f"image/object/bbox/{side}": np.float32([box[at] / size for box in boxes])
        for at, (side, size) in enumerate(sides.items())
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Write pictures of shapes, with their boxes.")
    parser.add_argument("out")
    chance = random.Random(0)
    with tfrkit.Writer(parser.parse_args().out) as writer:
        for number in range(120):
            writer.write(scene(number, chance))


if __name__ == "__main__":
    main()
