"""Fuzzes the parsers that are written in Python. Only tfrkit's own errors may come out of them.

Usage: parsers.py TARGET FOLDER [LIBFUZZER FLAGS]

Seeds, the inputs found and any that fails are kept in FOLDER/TARGET. The first byte of an input
says which of the target's parsers gets the rest. Needs atheris and the test packages.
"""

import gzip
import json
import os
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import product
from pathlib import Path

import atheris
import numpy as np
from google.protobuf import any_pb2, descriptor_pb2, struct_pb2, type_pb2

with atheris.instrument_imports(include=["tfrkit"], enable_loader_override=False):
    import tfrkit
    from tfrkit._content.blobs import identify
    from tfrkit._framing.origin import Origin
    from tfrkit._native import BadRecord, Chunk
    from tfrkit._records.base import Printing, Reading, RecordType, StructType
    from tfrkit._records.fields import leaves
    from tfrkit._records.recognition import TYPES, named_type, recognise
    from tfrkit._schema.schema_file import read_schema
    from tfrkit._storage.inputs import find_inputs
    from tfrkit.tfds._declared import declared
    from tfrkit.tfds._describing import to_json, tree_lines

    # Modules that load on first use are instrumented only if that is inside this block.
    for module in ("_dataset.indexed", "_framing.index", "_records.example_printing"):
        __import__(f"tfrkit.{module}")
    for module in ("_tables.csv_source", "_tables.json_source", "_tools.convert"):
        __import__(f"tfrkit.{module}")
    for module in ("_framing.gzip_index", "_lerobot.reading"):
        __import__(f"tfrkit.{module}")
    for name in TYPES:
        named_type(name, None, Reading())

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from indexes import gzip_index_seeds, step_index_seeds
from lerobot_meta import lerobot_seeds
from packed import codec_seeds

from support import messages as wire
from support import tfds
from support.examples import example, sequence_example
from support.in_process import tfr
from support.records import field, frame, varint, write_bytes

Parser = Callable[[bytes], object]
Seeds = Iterator[tuple[Parser, bytes]]

# In the working folder, which is the target's own.
FILE, INDEXED, DATASET = Path("file"), Path("indexed"), Path("dataset")
RECORDS = [example({"id": [number], "text": ["x" * number]}) for number in range(4)]
SLOTS = b"".join(field(1, wire.number(1, kind) + wire.number(2, 9)) for kind in range(7))
SAMPLE = field(2, wire.floats(1, 1, 2) + wire.varints(2, 3)) + wire.varints(3, 1)
# As a user's own messages: proto2, recursion, maps and Any.
CLASSES = (descriptor_pb2.DescriptorProto, struct_pb2.Struct, type_pb2.Type)
PRINTINGS = (Printing(), Printing(text=True), Printing(flat=True), Printing(tensors=True))


def read_file(container: str, data: bytes) -> None:
    list(tfrkit.open(write_bytes(FILE, data), container=container, on_damage="skip").payloads())


def read_index(data: bytes) -> None:
    """A wrong index may be an error, but may never give a wrong record."""
    write_bytes(f"{INDEXED}.idx", data)
    rows = tfrkit.open(INDEXED).indexed()
    assert [row["id"][0] for row in rows] == list(range(len(RECORDS)))


def container_seeds() -> Seeds:
    plain = frame(*RECORDS)
    write_bytes(INDEXED, plain)
    sizes = [len(frame(record)) for record in RECORDS]
    yield read_index, "".join(f"{sum(sizes[:n])} {size}\n" for n, size in enumerate(sizes)).encode()
    paddle = b"".join(varint(len(message)) + message for message in (SLOTS, SAMPLE, SAMPLE))
    files = [plain, frame(plain, b""), paddle, wire.constant("c", wire.float_tensor([1], 1))]
    files += [
        gzip.compress(plain, mtime=0) * 2,
        zlib.compress(plain),
        gzip.compress(paddle, mtime=0),
    ]
    for container in ("auto", "tfrecord", "delimited", "message"):
        yield from product([partial(read_file, container)], files)


@cache
def record_type(record: str | type) -> RecordType:
    return named_type(record, None, Reading())


def decode_as(record: str | type, payload: bytes) -> None:
    chunk = Chunk(
        [payload], Origin("file", "delimited", header=SLOTS) if record == "paddle" else None
    )
    kind = recognise(chunk, None) if record == "auto" else record_type(record)
    jobs = [kind.check, lambda chunk: list(kind.rows(chunk))]
    jobs += [partial(printed, kind, printing) for printing in PRINTINGS]
    for job in [*jobs, kind.batch] if isinstance(kind, StructType) else jobs:
        with suppress(BadRecord):
            job(chunk)


def printed(kind: RecordType, printing: Printing, chunk: Chunk) -> None:
    for line in bytes(kind.lines(chunk, printing)).splitlines():
        line.decode() if printing.text else json.loads(line)


def inspect_blob(data: bytes) -> None:
    str(identify(data))
    with suppress(tfrkit.Error):
        list(leaves(data))
    tfrkit.serialize_tensor(tfrkit.parse_tensor(data, byte_order="big"))


def message_seeds() -> Seeds:
    arrays = [np.ones((2, 1), dtype) for dtype in ("bool", "int8", "float16", "complex64")]
    tensors = [*map(tfrkit.serialize_tensor, [*arrays, ["a", "é"], []])]
    tensors += [wire.tensor(wire.FLOAT, [2, 3], wire.floats(5, 1, 2))]
    tensors += [wire.tensor(wire.STRING, [2], field(4, b"\x01\x00a"))]
    row = example({"a": [1, -1], "b": [0.5], "c": tensors, "d": None})
    packed = any_pb2.Any(type_url="/google.protobuf.Duration", value=wire.number(1, 5))
    summary = ("old", wire.single(2, 0.5)), ("new", field(8, wire.float_tensor([], 1)))
    payloads = {
        "example": [row],
        "sequence_example": [sequence_example({"a": [1]}, {"s": [tensors[:1], [b"x"]]})],
        "example_list": [wire.example_list([row, RECORDS[1]], RECORDS[2])],
        "prediction_log": [wire.predict_log({"x": tensor}) for tensor in tensors],
        "event": [wire.FIRST_EVENT, wire.event(1, *summary)],
        "tensor": tensors,
        "graph": [wire.constant("c", tensor) + wire.node("n", "NoOp") for tensor in tensors],
        "paddle": [SAMPLE],
        "fields": [wire.nested(99), b"\x0b\x10\x01\x0c" + wire.double(3, 1) + wire.single(4, 1)],
        "raw": [b"text"],
        CLASSES[0]: [field(1, b"M") + field(3, field(2, field(1, b"f") + wire.number(5, 9)))],
        CLASSES[1]: [wire.entry(1, "k", field(6, field(1, wire.double(2, 1))))],
        CLASSES[2]: [field(4, field(2, packed.SerializeToString()))],
    }
    for record, samples in payloads.items():
        yield from product([partial(decode_as, record)], samples)
    yield from product([partial(decode_as, "auto")], [group[-1] for group in payloads.values()])
    pixels = np.zeros((2, 3, 3), np.uint8)
    images = [tfds.encoded(pixels, format) for format in ("PNG", "JPEG", "GIF", "BMP", "WEBP")]
    yield from product([inspect_blob], [*tensors, *images, b"RIFF\0\0\0\0WAVEfmt "])


def read_folder(split: str) -> None:
    found = declared(find_inputs(DATASET, split=split))
    if found:
        tree_lines(found), to_json(found)
    dataset = tfrkit.tfds.open(DATASET, split, select="*")
    len(dataset), dataset.class_names, list(dataset), list(dataset.windows(2, pad=True))


def read_folder_with(name: str, data: bytes) -> None:
    original = (DATASET / name).read_bytes()
    write_bytes(DATASET / name, data)
    try:
        read_folder("val")
    finally:
        write_bytes(DATASET / name, original)


def read_split(data: bytes) -> None:
    read_folder(os.fsdecode(data))


def read_schema_file(data: bytes) -> None:
    schema = read_schema(write_bytes(FILE, data))
    list(tfrkit.open(INDEXED).batches(schema=schema))
    schema.to_spec()


def metadata_seeds() -> Seeds:
    tfds.write_robot(DATASET, {"train": [1, 2, 1], "val": [2, 1]}, shards=2)
    yield read_schema_file, tfr("schema", "--json", write_bytes(INDEXED, frame(*RECORDS))).data
    yield from product([read_split], [b"all", b"train[:10%]+val[-1:]", b"train[1shard]"])
    for name in ("dataset_info.json", "outcome.labels.txt"):
        yield partial(read_folder_with, name), (DATASET / name).read_bytes()
    nodes = [tfds.audio(8000), tfds.box(), tfds.video(None, 8, 8, 3), tfds.sequence(tfds.label(2))]
    nodes += [tfds.tensor("uint8", None, None, encoding="zlib"), tfds.tensor("bool", optional=True)]
    old = {"type": "Tensor", "content": {"shape": [None, 2], "dtype": "float32"}}
    documents = [tfds.features(tfds.ROBOT), *(tfds.features({"outcome": node}) for node in nodes)]
    documents += [{"type": "FeaturesDict", "content": {"steps/action": old}}]
    texts = [json.dumps(document, separators=(",", ":")).encode() for document in documents]
    yield from product([partial(read_folder_with, "features.json")], texts)


def convert_table(suffix: str, data: bytes) -> None:
    report = tfrkit.convert(write_bytes(f"table.{suffix}", data), FILE, overwrite=True)
    assert tfrkit.open(FILE).count() == report.records


def table_seeds() -> Seeds:
    lines = [
        '{"a":[1,-2],"b":[0.5,{"$float":"NaN"}],"c":["é",{"$base64":"/w=="}],"d":null}',
        '{"a":{"$empty":"int64"},"e":{"f":true,"g":[{"h":1e3},{}]}}',
        '{"context":{"a":1},"feature_lists":{"s":[[1],null,[]]}}',
    ]
    texts = ["\n".join(lines), *lines]
    yield from product([partial(convert_table, "jsonl")], map(str.encode, texts))
    texts = ['a,b,c\n1,0.5,"x ""y"""\n007,NA,true\n', "Title\n\na;b;\r\n1,5;1.400;\r\n2,5;$3;"]
    texts += ['sep=|\nl|m\n[1,2]|"[[""a""],[]]"\n[]|\n', "\ufeffa\tb\n-inf\t9223372036854775807"]
    yield from product([partial(convert_table, "csv")], map(str.encode, texts))


TARGETS = {
    "containers": container_seeds,
    "messages": message_seeds,
    "metadata": metadata_seeds,
    "tables": table_seeds,
    "codecs": codec_seeds,
    "gzip_index": gzip_index_seeds,
    "step_index": step_index_seeds,
    "lerobot": lerobot_seeds,
}


def write_seeds(seeds: Seeds) -> list[Parser]:
    """The parsers, in the order that an input's first byte counts them."""
    numbers: dict[Parser, int] = {}
    for count, (parser, data) in enumerate(seeds):
        number = numbers.setdefault(parser, len(numbers))
        write_bytes(f"inputs/seed-{count}", bytes([number]) + data)
    return list(numbers)


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
    program, target, folder, *flags = sys.argv
    Path(folder, target).mkdir(parents=True, exist_ok=True)
    os.chdir(Path(folder, target))
    warnings.simplefilter("ignore", UserWarning)
    parsers = write_seeds(TARGETS[target]())

    def parse(data: bytes) -> None:
        with suppress(tfrkit.Error):
            parsers[sum(data[:1]) % len(parsers)](data[1:])

    atheris.Setup([program, "-max_len=4000", "-timeout=60", *flags, "inputs"], parse)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
