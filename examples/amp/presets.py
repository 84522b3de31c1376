"""Writes a capture of zeros for each preset of NAM's trainer, for `like` to take its shape from."""

import json
from pathlib import Path
from typing import Any

Config = dict[str, Any]

OCTAVES = [2**power for power in range(10)]
A2_DILATIONS = [1, 3, 7, 17, 41, 101, 239]


def weights_of(array: Config, taps: list[int], head: int) -> int:
    channels = array["channels"]
    layers = sum(channels * (channels * count + channels + 3) for count in taps)
    return array["input_size"] * channels + layers + head


def a1(channels: int, first: list[int], second: list[int]) -> tuple[str, Config, int]:
    arrays = [
        {
            "input_size": inputs,
            "condition_size": 1,
            "channels": own,
            "kernel_size": 3,
            "dilations": dilations,
            "activation": "Tanh",
            "gated": False,
            "head_size": outputs,
            "head_bias": outputs == 1,
        }
        for inputs, own, dilations, outputs in [
            (1, channels, first, channels // 2),
            (channels, channels // 2, second, 1),
        ]
    ]
    count = weights_of(arrays[0], [3] * len(first), channels * channels // 2)
    count += weights_of(arrays[1], [3] * len(second), channels // 2 + 1)
    return "WaveNet", {"layers": arrays, "head": None, "head_scale": 0}, count + 1


def a2(channels: int) -> tuple[str, Config, int]:
    taps = [6] * 14 + [15] * 2 + [6] * 7
    array = {
        "input_size": 1,
        "condition_size": 1,
        "channels": channels,
        "kernel_sizes": taps,
        "dilations": A2_DILATIONS * 2 + [1, 13] + A2_DILATIONS,
        "activation": {"type": "LeakyReLU", "negative_slope": 0.01},
        "head": {"out_channels": 1, "kernel_size": 16, "bias": True},
    }
    count = weights_of(array, taps, 16 * channels + 1)
    return "WaveNet", {"layers": [array], "head": None, "head_scale": 0}, count + 1


def lstm(layers: int, cells: int) -> tuple[str, Config, int]:
    inputs = [1] + [cells] * (layers - 1)
    count = sum(4 * cells * (width + cells + 1) + 2 * cells for width in inputs) + cells + 1
    return "LSTM", {"input_size": 1, "hidden_size": cells, "num_layers": layers}, count


PRESETS = {
    "standard": a1(16, OCTAVES, OCTAVES),
    "lite": a1(12, OCTAVES[:7], OCTAVES[7:] + OCTAVES),
    "feather": a1(8, OCTAVES[:7], OCTAVES[7:] + OCTAVES),
    "nano": a1(4, OCTAVES[:7], OCTAVES[7:] + OCTAVES),
    "a2_full": a2(8),
    "a2_lite": a2(3),
    "lstm_1x24": lstm(1, 24),
    "lstm_1x16": lstm(1, 16),
    "lstm_1x12": lstm(1, 12),
    "lstm_2x16": lstm(2, 16),
    "lstm_2x8": lstm(2, 8),
}

if __name__ == "__main__":
    for name, (architecture, config, count) in PRESETS.items():
        capture = {"version": "0.7.0", "architecture": architecture, "config": config}
        text = json.dumps(capture | {"weights": [0] * count}, separators=(",", ":"))
        (Path(__file__).parent / "presets" / f"{name}.nam").write_text(text + "\n")
