"""Writes small TFDS folders without TensorFlow. Rows are flat, as in `support.examples`."""

import io
import json
from pathlib import Path

import numpy as np

from support import needs
from support.examples import example
from support.records import write_records


def node(class_name, key, content):
    return {"pythonClassName": f"tensorflow_datasets.core.features.{class_name}", key: content}


def _shape(sizes):
    return {"dimensions": [str(-1 if size is None else size) for size in sizes]} if sizes else {}


def features(inner):
    """A dict of nodes, or of such dicts, as a node."""
    if "pythonClassName" in inner:
        return inner
    nodes = {name: features(value) for name, value in inner.items()}
    return node("FeaturesDict", "featuresDict", {"features": nodes})


def tensor(dtype, *shape, **more):
    return node("Tensor", "tensor", {"shape": _shape(shape), "dtype": dtype, **more})


def sequence(inner, length=-1, class_name="Sequence"):
    return node(class_name, "sequence", {"feature": features(inner), "length": str(length)})


def dataset(inner):
    return sequence(inner, class_name="Dataset")


def text():
    return node("Text", "text", {})


def label(count):
    return node("ClassLabel", "classLabel", {"numClasses": str(count)})


def box(order="REL_YXYX"):
    return node("BBoxFeature", "boundingBox", {"bboxFormat": order})


def image(*shape, dtype="uint8"):
    return node("Image", "image", {"shape": _shape(shape or (None, None, 3)), "dtype": dtype})


def video(*shape):
    return node("Video", "video", {"shape": _shape(shape), "dtype": "uint8"})


def audio(rate, **more):
    content = {"shape": _shape([None]), "dtype": "int64", "sampleRate": str(rate)}
    return node("Audio", "audio", content | {"encoding": "NONE", **more})


def encoded(pixels, format="PNG", **options):
    file = io.BytesIO()
    needs.module("PIL.Image").fromarray(np.asarray(pixels)).save(file, format, **options)
    return file.getvalue()


def write_array_record(path, payloads, group_size=1):
    library = needs.module("array_record.python.array_record_module")
    writer = library.ArrayRecordWriter(str(path), f"group_size:{group_size}")
    for payload in payloads:
        writer.write(payload)
    writer.close()
    return path


def write_tfds(folder, declared, rows, *, name="toy", shards=1, labels=None, format="tfrecord"):
    """`rows` is a list for the split `train`, or a dict of lists by split.

    With `declared=None` there is no features.json. `labels` maps file stems to class names.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    write, splits = write_records if format == "tfrecord" else write_array_record, []
    for split, members in (rows if isinstance(rows, dict) else {"train": rows}).items():
        parts = np.array_split(np.arange(len(members)), shards)
        for index, part in enumerate(parts):
            path = folder / f"{name}-{split}.{format}-{index:05}-of-{shards:05}"
            write(path, [example(members[number]) for number in part])
        splits.append({"name": split, "shardLengths": [str(len(part)) for part in parts]})
    info = {"name": name, "version": "1.0.0", "fileFormat": format, "splits": splits}
    (folder / "dataset_info.json").write_text(json.dumps(info, indent=2) + "\n")
    if declared is not None:
        (folder / "features.json").write_text(json.dumps(features(declared), indent=2) + "\n")
    for stem, names in (labels or {}).items():
        (folder / f"{stem}.labels.txt").write_text("\n".join(names) + "\n")
    return folder


ROBOT = {
    "episode_id": tensor("int32"),
    "outcome": label(2),
    "steps": dataset(
        {
            "action": tensor("float32", 2),
            "instruction": text(),
            "is_last": tensor("bool"),
            "observation": {
                "image": image(8, 8, 3),
                "state": tensor("float64", 2, encoding="bytes"),
            },
        }
    ),
}


def robot_row(episode, length):
    """Step `t` has the action `[episode, t]`, and an image filled with `10 * episode + t`."""
    times = range(length)
    frames = (np.full((8, 8, 3), (10 * episode + time) % 256, np.uint8) for time in times)
    steps = {
        "action": [float(value) for time in times for value in (episode, time)],
        "instruction": [f"push block {episode}"] * length,
        "is_last": [int(time == length - 1) for time in times],
        "observation/image": list(map(encoded, frames)),
        "observation/state": [np.array([episode, time / 10]).tobytes() for time in times],
    }
    stored = {f"steps/{key}": values or None for key, values in steps.items()}
    return {"episode_id": [episode], "outcome": [episode % 2], **stored}


def write_robot(folder, lengths=(3, 1, 5, 4), **options):
    """An RLDS folder. `lengths` are those of the episodes: a list, or a dict of lists by split."""
    splits = lengths if isinstance(lengths, dict) else {"train": lengths}
    rows = {name: [robot_row(*pair) for pair in enumerate(each)] for name, each in splits.items()}
    return write_tfds(folder, ROBOT, rows, labels={"outcome": ["failure", "success"]}, **options)


def plain(value):
    """An item as nested dicts and lists."""
    if isinstance(value, dict):
        return {name: plain(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    if hasattr(value, "to_list"):
        return plain(value.to_list())
    return plain(value.tolist()) if hasattr(value, "tolist") else value
