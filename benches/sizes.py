"""Plots the time of `sinc` on host arrays against their size, for each target and for Numba's."""

import argparse
import shutil
import statistics
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from areas.elementwise import scalar_sinc
from compare import run

POWERS = range(1, 9)
COLOURS = {"cpu": "tab:blue", "parallel": "tab:green", "gpu": "tab:red", "auto": "black"}


def numba_times(target: str) -> list[float]:
    # numba-cuda 0.30 uses this name, which NumPy 2.5 removed.
    vars(np).setdefault("row_stack", np.vstack)
    import numba

    name = "cuda" if target == "gpu" else target
    ufunc = numba.vectorize(["float32(float32)"], target=name)(scalar_sinc("float32"))
    every = np.random.default_rng(1).random(10 ** POWERS[-1], "float32") * 10 - 5

    def median(x: Any) -> float:
        out, times = np.ones_like(x), list[float]()
        ufunc(x[:1000], out=out[:1000])
        while len(times) < 200 and sum(times) < 0.1:
            start = time.perf_counter()
            ufunc(x, out=out)
            times.append(time.perf_counter() - start)
        assert np.allclose(out[-1000:], np.sinc(x[-1000:]), atol=1e-5)
        return statistics.median(times) * 1e3

    return [median(every[: 10**power]) for power in POWERS]


def plot(ours: dict[str, list[float]], theirs: dict[str, list[float]], output: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7.5, 4.8), layout="constrained")
    sizes = [10**power for power in POWERS]
    for target, times in ours.items():
        style = "o" if target == "auto" else "-"
        axes.loglog(sizes, times, style, color=COLOURS[target], label=target.title(), ms=4)
    for target, times in theirs.items():
        axes.loglog(sizes, times, "--", color=COLOURS[target], label=f"Numba {target}")
    axes.set(xlabel="elements", ylabel="ms", title="sinc of f32, host array into host array")
    axes.grid(alpha=0.3)
    axes.legend(ncols=2)
    figure.savefig(output, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the picture to write, such as docs/sizes.svg")
    parser.add_argument("--binary", type=Path, help="a built benches/gpu, instead of cargo")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="numba")

    targets = ["cpu", "parallel", *["gpu"] * bool(shutil.which("nvidia-smi"))]
    names = {it: [f"size_{it}_{power}" for power in POWERS] for it in [*targets, "auto"]}
    cargo = ["cargo", "bench", "--quiet", "--bench", "gpu", "--"]
    command = [str(options.binary.resolve())] if options.binary else cargo
    found = run([*command, *(name for each in names.values() for name in each)])
    ours = {target: [found[name,] for name in each] for target, each in names.items()}
    theirs = {target: numba_times(target) for target in targets}
    for target, times in theirs.items():
        print(f"Numba {target}:", *(f"{it:.4g}" for it in times))
    plot(ours, theirs, options.output)


if __name__ == "__main__":
    main()
