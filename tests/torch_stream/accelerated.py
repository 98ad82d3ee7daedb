"""One of two processes under Accelerate. Each writes what it saw to FOLDER/RANK.json."""

import json
import os
import socket
import sys
from pathlib import Path

import torch

import tfrkit

SPEC = {"id": tfrkit.FixedLenFeature([], "int64")}
# By name: the source, and the options of the stream and of the DataLoader.
RUNS = {
    "plain": ("200", {}, {}),
    "batches": ("200", {}, {"batch_size": 4}),
    "workers": ("200", {}, {"num_workers": 2}),
    "batches in workers": ("200", {}, {"batch_size": 4, "num_workers": 3}),
    "mix": ("mix", {}, {"batch_size": 4, "num_workers": 3}),
    "persistent": ("200", {}, {"batch_size": 4, "num_workers": 3, "persistent_workers": True}),
    "whole": ("200", {"rank": 0, "world_size": 1}, {"batch_size": 4}),
    "ragged end": ("203", {}, {"batch_size": 4, "num_workers": 3}),
    "own batches": ("200", {"batch_size": 4}, {"batch_size": None, "num_workers": 3}),
    "own ranks": ("200", {"rank": 1, "world_size": 2}, {"batch_size": 4}),
}
SPAWNED = ("200", {}, {"batch_size": 4, "num_workers": 1, "multiprocessing_context": "spawn"})


def epochs(folder, prepare, source, streaming, loading, passes=2):
    mix = [(folder / "203" / "part-0", 1), (tfrkit.open(folder / "rest").indexed(), 2)]
    source, spec = (mix, None) if source == "mix" else (folder / source, SPEC)
    stream = tfrkit.torch.RecordStream(
        source, spec=spec, shuffle=True, transform=only_id, **streaming
    )
    loader = prepare(torch.utils.data.DataLoader(stream, **loading))
    try:
        return [[n for batch in loader for n in batch.flatten().tolist()] for _ in range(passes)]
    except (tfrkit.Error, TypeError) as error:  # The latter is Accelerate's own.
        return str(error)


def only_id(item):
    return item["id"]


def main(folder, rank):
    from accelerate import Accelerator, DataLoaderConfiguration

    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    os.environ.update(GLOO_SOCKET_IFNAME=loopback, MASTER_ADDR="127.0.0.1", OMP_NUM_THREADS="1")
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
    torch.distributed.init_process_group("gloo", f"file://{folder}/meet", rank=rank, world_size=2)
    seen = {}
    for dispatch in (False, True):
        config = DataLoaderConfiguration(dispatch_batches=dispatch)
        accelerator = Accelerator(cpu=True, dataloader_config=config)
        assert accelerator.num_processes == 2
        for name, run in RUNS.items():
            seen[f"{name} {dispatch}"] = epochs(folder, accelerator.prepare, *run)
    seen["spawned"] = epochs(folder, accelerator.prepare, *SPAWNED, passes=1)
    seen["unprepared"] = epochs(folder, lambda loader: loader, *RUNS["workers"], passes=1)
    (folder / f"{rank}.json").write_text(json.dumps(seen))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
