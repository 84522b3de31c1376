"""Writes the 8-bit models of the suite `quantized`, with TensorFlow Lite Micro's outputs.

The arguments are pairs of a path without an extension, and a kind with its sizes.
"""

import sys
from pathlib import Path

import numpy as np
from builder import RELU, VALID, Model

EXAMPLES = 8
RECTIFIED = {"activation": RELU, "zero": -128}
HALVING = (2, 2)


def classify(m: Model, x: int, outputs: int) -> int:
    flat = m.reshape(x, [1, int(np.prod(m.shape(x)))])
    return m.softmax(m.dense(flat, outputs, by_channel=False))


def average(m: Model, x: int) -> int:
    whole = m.shape(x)[1:3]
    return m.pool("AVERAGE_POOL_2D", x, whole, whole, VALID)


def separable(m: Model, x: int, channels: int, stride: tuple[int, int] = (1, 1)) -> int:
    x = m.conv(x, m.shape(x)[3], (3, 3), stride, groups="depthwise", **RECTIFIED)
    return m.conv(x, channels, (1, 1), **RECTIFIED)


def dense(m: Model, inputs: int, outputs: int, hidden: list[int]) -> int:
    x = m.input([1, inputs], 0.05)
    for width in hidden:
        x = m.dense(x, width, by_channel=False, **RECTIFIED)
    return m.dense(x, outputs, by_channel=False)


def speech(m: Model, frames: int, features: int, filters: int, outputs: int) -> int:
    x = m.input([1, frames, features, 1], 0.05)
    x = m.conv(x, filters, (10, 8), HALVING, groups="depthwise", **RECTIFIED)
    return classify(m, x, outputs)


def sensor_cnn(
    m: Model, steps: int, inputs: int, taps: int, outputs: int, channels: list[int]
) -> int:
    x = m.input([1, 1, steps, inputs], 0.05)
    for count in channels:
        x = m.pool("MAX_POOL_2D", m.conv(x, count, (1, taps), **RECTIFIED), (1, 2), (1, 2), VALID)
    return classify(m, m.reduce("MEAN", x, [1, 2], 1), outputs)


def image_cnn(m: Model, size: int, inputs: int, outputs: int, channels: list[int]) -> int:
    x = m.input([1, size, size, inputs], 0.05)
    for count in channels:
        x = m.pool("MAX_POOL_2D", m.conv(x, count, (3, 3), **RECTIFIED), HALVING, HALVING, VALID)
    return classify(m, x, outputs)


def keyword_spotter(m: Model, frames: int, features: int, outputs: int, channels: list[int]) -> int:
    x = m.conv(m.input([1, frames, features, 1], 0.05), channels[0], (10, 4), HALVING, **RECTIFIED)
    for count in channels[1:]:
        x = separable(m, x, count)
    return classify(m, average(m, x), outputs)


def resnet(m: Model, size: int, inputs: int, outputs: int, channels: list[int]) -> int:
    x = m.conv(m.input([1, size, size, inputs], 0.05), channels[0], (3, 3), **RECTIFIED)
    for stage, count in enumerate(channels):
        branch = m.conv(x, count, (3, 3), HALVING if stage else (1, 1), **RECTIFIED)
        shortcut = m.conv(x, count, (1, 1), HALVING) if stage else x
        x = m.pairwise("ADD", m.conv(branch, count, (3, 3)), shortcut, RELU)
    return classify(m, average(m, x), outputs)


def mobilenet(m: Model, size: int, inputs: int, outputs: int, channels: list[int]) -> int:
    """The image is halved wherever the channels grow, except the first time."""
    x = m.conv(m.input([1, size, size, inputs], 0.05), channels[0], (3, 3), HALVING, **RECTIFIED)
    for block, count in enumerate(channels[1:]):
        x = separable(m, x, count, HALVING if block and count > m.shape(x)[3] else (1, 1))
    return classify(m, average(m, x), outputs)


def write(stem: Path, spec: str) -> None:
    kind, *pairs = spec.split()
    lists = {name: list(map(int, text.split(","))) for name, text in (p.split("=") for p in pairs)}
    sizes = {name: n if name in ("channels", "hidden") else n[0] for name, n in lists.items()}
    m = Model(rng := np.random.default_rng(0))
    m.case("output", globals()[kind](m, **sizes))
    shape = [EXAMPLES, *m.shape(m.graph.inputs[0])]
    stem.parent.mkdir(parents=True, exist_ok=True)
    m.save(stem, rng.integers(-128, 128, shape).astype(np.int8))


for stem, spec in zip(sys.argv[1::2], sys.argv[2::2]):
    write(Path(stem), spec)
