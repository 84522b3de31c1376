"""The worker for LiteRT with XNNPACK. It speaks the protocol of `common::worker`.

Its argument is a model that does next to nothing. That one's time is Python's, and is taken off.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

SAMPLE_NANOSECONDS = 200_000
# It rounds in its own way, so its outputs may be so many steps from TensorFlow Lite Micro's.
MEAN_STEPS = 2

Job = Callable[[], None]


def prepare(stem: Path) -> Job:
    interpreter = Interpreter(str(stem.with_suffix(".tflite")), num_threads=1)
    interpreter.allocate_tensors()
    (x,), (y,) = interpreter.get_input_details(), interpreter.get_output_details()
    lines = stem.with_suffix(".txt").read_text().splitlines()
    inputs, expected = (np.array(line.split()[3:], int) for line in lines)
    outputs = []
    for example in inputs.astype(np.int8).reshape(-1, *x["shape"]):
        interpreter.set_tensor(x["index"], example)
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(y["index"]))
    if (steps := np.abs(np.ravel(outputs) - expected).mean()) > MEAN_STEPS:
        sys.exit(f"the outputs of {stem.name} are off by {steps} steps on average")
    return interpreter.invoke


def nanoseconds(job: Job, calls: int) -> float:
    start = time.perf_counter_ns()
    for _ in range(calls):
        job()
    return (time.perf_counter_ns() - start) / calls


def sample(job: Job) -> float:
    job()
    return nanoseconds(job, max(1, int(SAMPLE_NANOSECONDS / nanoseconds(job, 1))))


os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
idle = prepare(Path(sys.argv[1]))
overhead = min(sample(idle) for _ in range(2_000))
jobs: list[Job] = []
for request in sys.stdin:
    match request.rstrip("\n").split("\t"):
        case ["prepare", spec, _, "1", _]:
            jobs.append(prepare(Path(sys.argv[1]).with_name(spec)))
            print(len(jobs) - 1, flush=True)
        case ["sample", number]:
            print(sample(jobs[int(number)]) - overhead, flush=True)
        case _:
            sys.exit(f"unknown request {request!r}")
