"""One of three ranks, which together write what they saw to FOLDER/seen.json."""

import json
import os
import socket
import sys
from pathlib import Path

import torch
import torch.distributed as group

import tfrkit

SPEC = {"id": tfrkit.FixedLenFeature([], "int64")}


def epoch(source, even):
    stream = tfrkit.torch.RecordStream(source, spec=SPEC, batch_size=8, shuffle=True, even=even)
    batches = []
    for batch in torch.utils.data.DataLoader(stream, batch_size=None, num_workers=2):
        batches.append(batch["id"].tolist())
        if even:  # As in training, this would hang if a rank had a batch too many.
            group.all_reduce(torch.ones(1))
    gathered = [None] * 3
    group.all_gather_object(gathered, batches)
    return gathered


def main(folder, rank):
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    os.environ["GLOO_SOCKET_IFNAME"] = loopback
    group.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=3)
    seen = {
        source: {str(even): epoch(folder / source, even) for even in (None, "drop", "pad")}
        for source in ("one", "few", "gzip")
    }
    if rank == 0:
        (folder / "seen.json").write_text(json.dumps(seen))
    group.barrier()
    os._exit(0)  # Older PyTorch can deadlock while it takes a group down.


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
