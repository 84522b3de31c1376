"""Simulates a distortion circuit, trains a WaveNet to imitate it, and saves that as a capture."""

import json
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

HERE = Path(__file__).parent
RATE = 48_000
CHANNELS = (6, 3)
TAPS = 3
DILATIONS = [1, 2, 4, 8, 16, 32, 64]
# How many earlier samples an output depends on.
REACH = len(CHANNELS) * (TAPS - 1) * sum(DILATIONS)
HEAD_SCALE = 0.2
STEPS = 2_500


def notes(random: np.random.Generator, count: int, length: int) -> np.ndarray:
    """Pairs of plucked strings after a short silence, from very soft to full scale."""
    clips = np.zeros((count, length))
    for clip in [*clips, *clips]:
        period, start = int(RATE / 80 / 2 ** random.uniform(0, 3.5)), random.integers(length // 4)
        pluck = np.convolve(random.normal(size=period), np.ones(random.integers(1, 30)), "same")
        string = pluck - pluck.mean()
        for at in range(start, length, period):
            clip[at : at + period] += string[: length - at]
            string = 0.498 * (string + np.roll(string, 1))
    return clips / abs(clips).max(1, keepdims=True) * 10 ** random.uniform(-1.7, 0, (count, 1))


def circuit(clips: np.ndarray) -> np.ndarray:
    """A coupling capacitor, a gain of 25, and an RC filter with diodes across its capacitor.

    One diode conducts in one direction and two in the other, which adds even harmonics.
    """
    resistance, capacitance, saturation, thermal = 4.7e3, 10e-9, 2.5e-9, 0.045
    coupling, outputs = np.exp(-2 * np.pi * 250 / RATE), np.zeros_like(clips)
    passed, volts, changes = np.zeros(len(clips)), np.zeros(len(clips)), np.diff(clips, prepend=0)
    for step in range(clips.shape[1]):
        passed = coupling * (passed + changes[:, step])
        # Backward Euler. The current falls as the voltage rises, so bisection finds its zero.
        guess = np.zeros(len(clips))
        for halving in range(20):
            diodes = saturation * (np.exp(guess / thermal) - np.exp(-guess / (2 * thermal)))
            charging = capacitance * RATE * (guess - volts)
            guess += np.sign((25 * passed - guess) / resistance - diodes - charging) / 2**halving
        outputs[:, step] = volts = guess
    return 0.5 * outputs


class LayerArray(nn.Module):
    """Its modules are registered in the order in which a capture stores their weights."""

    def __init__(self, inputs: int, channels: int, outputs: int, head_bias: bool) -> None:
        super().__init__()
        self.rechannel = nn.Conv1d(inputs, channels, 1, bias=False)
        self.layers = nn.ModuleList(
            nn.ModuleList(
                [
                    nn.Conv1d(channels, channels, TAPS, dilation=dilation),
                    nn.Conv1d(1, channels, 1, bias=False),
                    nn.Conv1d(channels, channels, 1),
                ]
            )
            for dilation in DILATIONS
        )
        self.head = nn.Conv1d(channels, outputs, 1, bias=head_bias)
        self.config = {
            "input_size": inputs,
            "condition_size": 1,
            "head_size": outputs,
            "channels": channels,
            "kernel_size": TAPS,
            "dilations": DILATIONS,
            "activation": "Tanh",
            "gated": False,
            "head_bias": head_bias,
        }

    def forward(self, x: Tensor, total: Tensor, audio: Tensor) -> tuple[Tensor, Tensor]:
        x = self.rechannel(x)
        for dilated, mixin, projection in self.layers:
            z = dilated(x)
            kept = slice(-z.shape[2], None)
            activated = torch.tanh(z + mixin(audio[..., kept]))
            x, total = x[..., kept] + projection(activated), total[..., kept] + activated
        return x, self.head(total)


class WaveNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        wide, narrow = CHANNELS
        self.first = LayerArray(1, wide, narrow, head_bias=False)
        self.second = LayerArray(wide, narrow, 1, head_bias=True)
        with torch.no_grad():
            # The circuit's gain, which small steps would take long to reach.
            self.first.rechannel.weight *= 8

    def forward(self, clips: Tensor) -> Tensor:
        """Gives an output for each sample but the first REACH."""
        audio = clips[:, None]
        x, total = self.first(audio, torch.zeros_like(audio), audio)
        return HEAD_SCALE * self.second(x, total, audio)[1][:, 0]

    def after_silence(self, clips: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self(nn.functional.pad(torch.tensor(clips).float(), (REACH, 0))).numpy()


def train(model: WaveNet, clips: np.ndarray) -> None:
    x, y = torch.tensor(clips).float(), torch.tensor(circuit(clips)).float()
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-2, total_steps=STEPS)
    length = REACH + 600
    for _ in range(STEPS):
        rows = torch.randint(len(x), (10, 1))
        columns = torch.randint(x.shape[1] - length, (10, 1)) + torch.arange(length)
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x[rows, columns]), y[rows, columns[:, REACH:]]).backward()
        optimizer.step()
        schedule.step()


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    random, model = np.random.default_rng(0), WaveNet()
    train(model, notes(random, 200, 8_000))

    held_out = notes(random, 20, 4_000)
    outputs, wanted = model.after_silence(held_out), circuit(held_out)
    print(f"error-to-signal ratio: {((outputs - wanted) ** 2).sum() / (wanted**2).sum():.2%}")

    weights = nn.utils.parameters_to_vector(model.parameters()).tolist()
    layers = [model.first.config, model.second.config]
    capture = {
        "version": "0.5.4",
        "architecture": "WaveNet",
        "config": {"layers": layers, "head": None, "head_scale": HEAD_SCALE},
        "sample_rate": RATE,
        "weights": [*weights, HEAD_SCALE],
    }
    (HERE / "amp.nam").write_text(json.dumps(capture) + "\n")
    loudest = abs(held_out[:, :1_000]).max(1).argmax()
    recorded = np.column_stack([held_out[loudest].astype("f4"), outputs[loudest]])[:1_500]
    np.savetxt(HERE / "pytorch_outputs.csv", recorded, "%.9g", ",")


if __name__ == "__main__":
    main()
