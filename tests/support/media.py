"""Small pictures and sounds, made by Pillow and by the standard library."""

import io
import wave

import numpy as np

from support.tfds import encoded

PIXELS = np.arange(20 * 30 * 3, dtype=np.uint8).reshape(20, 30, 3)


def picture(format="PNG", shade=0):
    return encoded(PIXELS + np.uint8(shade), format)


def sound(seconds=0.5, rate=8000):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes((np.sin(np.arange(seconds * rate) / 5) * 9000).astype("<i2").tobytes())
    return file.getvalue()


def detection(image, *boxes):
    """Each box is a label, and then xmin, ymin, xmax and ymax."""
    row = {"image/encoded": [image], "image/height": [20], "image/width": [30]}
    names = ("class/text", "bbox/xmin", "bbox/ymin", "bbox/xmax", "bbox/ymax")
    columns = zip(names, zip(*boxes, strict=True), strict=False)
    return row | {f"image/object/{name}": list(values) for name, values in columns}


def formats_in_turn():
    """One feature that holds PNG, JPEG, GIF and raw pixels, and then boxes with no image."""
    images = [picture("PNG"), picture("JPEG"), picture("GIF"), PIXELS.tobytes()]
    return [*map(detection, images), detection(b"", ("cat", 0.2, 0.2, 0.5, 0.4))]
