"""Learns how a pendulum moves in one step of 50 ms, and saves the model as pendulum.onnx."""

from pathlib import Path

import torch
from torch import Tensor, nn

STEP = 0.05
RANGES = torch.tensor([1.5, 6.0, 12.0])


def change(x: Tensor) -> Tensor:
    """Of the angle from upright and of its rate, given those two and a torque."""
    angle, rate, torque = x.unbind(-1)
    kick = STEP * (9.81 * angle.sin() - 0.1 * rate + torque)
    return torch.stack([STEP * (rate + kick), kick], -1)


class Dynamics(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(3, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 2)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x[:, :2] + self.layers(x / RANGES)


def main() -> None:
    torch.manual_seed(0)
    model, steps = Dynamics(), 6000
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        x = (2 * torch.rand(256, 3) - 1) * RANGES
        loss = nn.functional.mse_loss(model(x), x[:, :2] + change(x))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    print(f"root mean square error: {loss.sqrt():.1e}")
    path = Path(__file__).parent / "pendulum.onnx"
    torch.onnx.export(model.eval(), (torch.zeros(1, 3),), path, dynamo=False)


if __name__ == "__main__":
    main()
