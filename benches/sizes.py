"""Plots the time of `sinc` on host arrays against their size, on each target of ours and Numba's."""

import argparse
import os
import re
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from areas.elementwise import scalar_sinc

HERE = Path(__file__).resolve().parent
COLOURS = {"cpu": "C0", "parallel": "C1", "gpu": "C2", "cuda": "C2", "auto": "black"}

# For each target, the milliseconds at each size.
Times = dict[str, dict[int, float]]


def ours(binary: Path | None) -> Times:
    cargo = ["cargo", "bench", "--quiet", "--bench", "gpu", "--"]
    command = [*([str(binary.resolve())] if binary else cargo), "auto_sinc"]
    report = subprocess.run(command, capture_output=True, text=True, check=True, cwd=HERE).stderr
    times: Times = defaultdict(dict)
    for size, line in re.findall(r"^sinc (\d+): (.*)$", report, re.MULTILINE):
        for target, milliseconds in re.findall(r"([a-z]+) ([\d.]+)", line):
            times[target][int(size)] = float(milliseconds)
    return times


def median_time(call: Callable[[], object]) -> float:
    times: list[float] = []
    while not times or (len(times) < 1000 and sum(times) < 0.05):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def numbas(sizes: list[int], with_gpu: bool) -> Times:
    # As in peers.py.
    vars(np).setdefault("row_stack", np.vstack)
    os.environ.setdefault("NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS", "0")
    import numba

    x = np.random.default_rng(1).random(max(sizes), np.float32) * 10 - 5
    out = np.ones_like(x)
    times: Times = {}
    for target in ["cpu", "parallel", *["cuda"] * with_gpu]:
        sinc = numba.vectorize(["float32(float32)"], target=target)(scalar_sinc("float32"))
        assert np.allclose(sinc(x[:1000]), np.sinc(x[:1000]), atol=1e-6)
        times[target] = {n: median_time(partial(sinc, x[:n], out=out[:n])) for n in sizes}
    return times


def draw(own: Times, theirs: Times, path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(7, 4.5), layout="constrained")
    for target, times in own.items():
        style = "o" if target == "auto" else "-"
        axes.loglog(
            times.keys(), times.values(), style, color=COLOURS[target], label=target.title()
        )
    for target, times in theirs.items():
        label = f"Numba {target}"
        axes.loglog(times.keys(), times.values(), "--", color=COLOURS[target], label=label)
    axes.set(xlabel="elements", ylabel="ms", title="sinc of f32, from and into host arrays")
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(ncols=2)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="a built benches/gpu, instead of cargo")
    parser.add_argument("--output", type=Path, default=HERE.parent / "docs" / "sizes.svg")
    options = parser.parse_args()
    own = ours(options.binary)
    theirs = numbas(list(own["auto"]), "gpu" in own)
    for library, times in (("gpu-runtime", own), ("Numba", theirs)):
        for target, row in times.items():
            print(f"{library} {target}:", *(f"{it:.3g}" for it in row.values()))
    worst = max(it / min(row.get(n, it) for row in own.values()) for n, it in own["auto"].items())
    print(f"Auto takes at most {worst:.2f} times as long as the best target")
    draw(own, theirs, options.output)


if __name__ == "__main__":
    main()
