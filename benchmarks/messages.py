"""Messages that are not Examples: Waymo Scenarios of about 1 MB, and TensorFlow Serving's logs."""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import HERE, Bench, Job, Measure, apart, print_comparison, print_times

DEFINITIONS = HERE.parent / "src/tfrkit/_records/protos/compiled.binpb"
SCENARIO, LOG = "waymo.open_dataset.Scenario", "tensorflow.serving.PredictionLog"
STEPS = 91
PATHS = {"center_x": np.float64, "center_y": np.float64, "heading": np.float32}


def run(bench: Bench) -> None:
    print_comparison("Other messages", comparisons(bench))


def comparisons(bench: Bench) -> Iterator[tuple[str, Measure, str, Measure]]:
    scenarios = workload(bench, "scenarios", scenario, 200e6)
    logs = workload(bench, "prediction_logs", prediction_log, 20e6)
    for case, path, ours, peer, theirs in (
        ("Scenarios to Arrow", scenarios, to_arrow, "ptars", ptars_to_arrow),
        ("Three paths to NumPy", scenarios, to_numpy, "classes and a loop", loop_to_numpy),
        ("PredictionLog to JSON", logs, to_json, "MessageToJson", library_to_json),
    ):
        measure = bench.job(__file__, ours.__name__, path)
        yield case, measure, peer, bench.job(__file__, theirs.__name__, path, as_peer=True)


def message_class(name: str) -> Any:
    """The same kind of class as protoc's modules make."""
    from google.protobuf import descriptor_pb2, message_factory, struct_pb2, wrappers_pb2

    files = descriptor_pb2.FileDescriptorSet.FromString(DEFINITIONS.read_bytes())
    for module in (struct_pb2, wrappers_pb2):
        module.DESCRIPTOR.CopyToProto(files.file.add())
    found = message_factory.GetMessages(files.file)
    return found[name]


def workload(bench: Bench, name: str, make: Any, size: float) -> Path:
    path = bench.folder / f"{name}.tfrecord"
    if not path.exists():
        apart(write, path, make, size * bench.scale)
    return path


def write(path: Path, make: Any, size: float) -> None:
    """A tenth of the size is generated, and then repeated."""
    from workloads import frame

    rng, block = np.random.default_rng(0), bytearray()
    empty = message_class(SCENARIO if make is scenario else LOG)
    while len(block) < size / 10:
        block += frame(make(empty(), rng).SerializeToString())
    path.write_bytes(block * max(round(size / len(block)), 1))


def scenario(message: Any, rng: np.random.Generator) -> Any:
    """Agents that are seen for part of the time, and a map, in about equal bytes."""
    message.scenario_id = rng.bytes(8).hex()
    message.timestamps_seconds.extend(np.arange(STEPS) / 10)
    names = "center_x center_y center_z length width height heading velocity_x velocity_y"
    for number in range(rng.integers(80, 140)):
        track = message.tracks.add(id=number, object_type=int(rng.integers(1, 4)))
        first, last = rng.integers(-30, 30), rng.integers(60, 120)
        for step, values in enumerate(rng.normal(0, 1e3, (STEPS, 9)).tolist()):
            seen = dict(zip(names.split(), values, strict=True)) if first <= step < last else {}
            track.states.add(valid=bool(seen), **seen)
    for number in range(400):
        feature = message.map_features.add(id=number)
        line = getattr(feature, rng.choice(["lane", "road_line", "road_edge"]))
        line.type = 1
        for x, y, z in rng.normal(0, 1e3, (rng.integers(5, 90), 3)).tolist():
            line.polyline.add(x=x, y=y, z=z)
    for _ in range(STEPS):
        lights = message.dynamic_map_states.add().lane_states
        for lane in range(8):
            lights.add(lane=lane, state=int(rng.integers(9)), stop_point={"x": 1, "y": 2, "z": 3})
    return message


def prediction_log(message: Any, rng: np.random.Generator) -> Any:
    """A ranking request with an embedding, ids and a word, and ten scores in reply."""
    log = message.predict_log
    log.request.model_spec.name, log.request.model_spec.signature_name = "ranker", "serving_default"
    log.request.model_spec.version.value = 7
    for tensor, dtype, field, values in (
        (log.request.inputs["embedding"], 1, "float_val", rng.normal(size=64).tolist()),
        (log.request.inputs["history"], 9, "int64_val", rng.integers(1e6, size=20).tolist()),
        (log.request.inputs["country"], 7, "string_val", [rng.bytes(1).hex().encode()]),
        (log.response.outputs["scores"], 1, "float_val", rng.random(10).tolist()),
    ):
        tensor.dtype = dtype
        for size in (1, len(values)):
            tensor.tensor_shape.dim.add(size=size)
        getattr(tensor, field).extend(values)
    return message


def to_arrow(path: str) -> Job:
    import tfrkit

    def job() -> int:
        return sum(map(len, tfrkit.open(path, record="waymo_scenario").batches()))

    next(tfrkit.open(path, record="waymo_scenario").batches())  # Imports are left out.
    return job


def to_numpy(path: str) -> Job:
    import tfrkit

    spec = {f"tracks/states/{name}": tfrkit.VarLenFeature(dtype) for name, dtype in PATHS.items()}

    def batches() -> Iterator[Any]:
        return tfrkit.open(path, record="waymo_scenario").parse(spec, batch_size=1)

    next(batches())
    return lambda: sum(map(len, batches()))


def to_json(path: str) -> Job:
    from tfrkit._dataset.options import Options
    from tfrkit._dataset.reader import open_reader
    from tfrkit._records.base import Printing

    def lines() -> Iterator[Any]:
        """What `tfr cat` writes."""
        reader = open_reader(path, Options(record="prediction_log"))
        return reader.decode(lambda record_type, chunk: record_type.lines(chunk, Printing()))

    next(lines())
    return lambda: sum(map(len, lines()))


def payloads(path: str) -> list[bytes]:
    """The peers are given their records in memory, with no checksum to check."""
    records = []
    with open(path, "rb") as file:
        while header := file.read(12):
            records.append(file.read(struct.unpack_from("<Q", header)[0]))
            file.read(4)
    return records


def ptars_to_arrow(path: str) -> Job:
    from ptars import HandlerPool

    descriptor, records = message_class(SCENARIO).DESCRIPTOR, payloads(path)
    convert = HandlerPool([descriptor.file]).get_for_message(descriptor).list_to_record_batch
    convert(records[:1])
    return lambda: sum(len(convert(records[at : at + 4])) for at in range(0, len(records), 4))


def loop_to_numpy(path: str) -> Job:
    parse, records = message_class(SCENARIO).FromString, payloads(path)

    def arrays(payload: bytes) -> list[Any]:
        states = [state for track in parse(payload).tracks for state in track.states]
        return [
            np.array([state.center_x for state in states], np.float64),
            np.array([state.center_y for state in states], np.float64),
            np.array([state.heading for state in states], np.float32),
        ]

    return lambda: sum(len(arrays(payload)) for payload in records)


def library_to_json(path: str) -> Job:
    from google.protobuf.json_format import MessageToJson

    parse, records = message_class(LOG).FromString, payloads(path)
    return lambda: sum(len(MessageToJson(parse(payload), indent=None)) for payload in records)


if __name__ == "__main__":
    print_times(globals()[sys.argv[1]](sys.argv[2]))
