"""Learns a ride's fare from its length: python examples/train.py"""

from pathlib import Path

import torch

import tfrkit

RIDES = Path(__file__).with_name("rides.tfrecord")
SPEC = {
    "miles": tfrkit.FixedLenFeature([], "float32"),
    "seconds": tfrkit.FixedLenFeature([], "int64"),
    "fare": tfrkit.FixedLenFeature([], "float32"),
}


def inputs_and_target(batch: dict[str, torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    inputs = torch.stack([batch["miles"] / 10, batch["seconds"] / 1800], dim=1)
    return inputs, batch["fare"] / 20


def main() -> None:
    stream = tfrkit.torch.RecordStream(
        RIDES, spec=SPEC, batch_size=20, shuffle=True, transform=inputs_and_target
    )
    loader = torch.utils.data.DataLoader(
        stream, batch_size=None, num_workers=2, persistent_workers=True
    )
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02)
    for epoch in range(8):
        stream.set_epoch(epoch)
        losses = []
        for inputs, target in loader:
            loss = torch.nn.functional.mse_loss(model(inputs).squeeze(1), target)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        print(f"epoch {epoch}: loss {sum(losses) / len(losses):.4f}")


if __name__ == "__main__":
    main()
