"""Trains a policy to balance a pole on a cart, by backpropagating through the simulation.

Writes policy.onnx, and samples.npz for the option `check`. ../policy.rs has the same physics.
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

HERE = Path(__file__).parent
GRAVITY, CART_MASS, POLE_MASS, HALF_LENGTH, STEP = 9.8, 1.0, 0.1, 0.5, 0.02
MAX_FORCE = 15.0
# The usual size of the position, velocity, angle and angular velocity.
SPREAD = torch.tensor([1.0, 1.0, 0.3, 1.0])
COST = torch.tensor([1.0, 0.3, 10.0, 0.3])


class Policy(nn.Module):
    """From the state to a force. The normaliser and the force's limit are part of the model."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(4, 32), nn.ELU(), nn.Linear(32, 32), nn.ELU(), nn.Linear(32, 1), nn.Tanh()
        )

    def forward(self, state: Tensor) -> Tensor:
        effort: Tensor = self.layers((state / SPREAD).clamp(-5, 5))
        return MAX_FORCE * effort


def advance(state: Tensor, force: Tensor) -> Tensor:
    _, velocity, angle, spin = state.unbind(1)
    mass, moment = CART_MASS + POLE_MASS, POLE_MASS * HALF_LENGTH
    sin, cos = angle.sin(), angle.cos()
    push = (force[:, 0] + moment * spin**2 * sin) / mass
    turn = (GRAVITY * sin - cos * push) / (HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / mass))
    return state + STEP * torch.stack([velocity, push - moment * turn * cos / mass, spin, turn], 1)


def random_states(count: int) -> Tensor:
    return SPREAD * (2 * torch.rand(count, 4) - 1)


def train(policy: Policy) -> None:
    optimizer = torch.optim.Adam(policy.parameters(), lr=3e-3)
    for epoch in range(400):
        state, loss = random_states(64), torch.zeros(())
        # Gradients through a falling pole say little, so the horizon grows with the skill.
        for _ in range(min(20 + epoch // 2, 120)):
            force = policy(state)
            state = advance(state, force)
            loss = loss + (COST * state**2).mean() + 1e-3 * (force**2).mean()
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        optimizer.step()


def export(policy: Policy) -> None:
    states, path = random_states(16), HERE / "policy.onnx"
    torch.onnx.export(
        policy.eval(),
        (states[:1],),
        path,
        input_names=["state"],
        output_names=["force"],
        external_data=False,
    )
    # The exporter notes this machine's file paths on each node.
    model = onnx.load(path)
    for node in model.graph.node:
        del node.metadata_props[:]
    onnx.save(model, path)
    np.savez(HERE / "samples.npz", inputs=states.numpy(), outputs=policy(states).detach().numpy())


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    balancer = Policy()
    train(balancer)
    export(balancer)
