"""Runs the GPU workloads in gpu-runtime and in its Python peers, and prints a Markdown table."""

import argparse
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
LIBRARIES = ("Numba", "CuPy", "PyTorch", "JAX")
COPY_BYTES = 8 << 28


@dataclass(frozen=True)
class Row:
    title: str
    # The speed to reach, as a multiple of the fastest of `rivals`.
    goal: float
    # The least that must be read and written, if memory is what limits the workload.
    moved_bytes: int | None = None
    rivals: tuple[str, ...] = LIBRARIES
    # The peers' workload, if it has another name.
    peer: str | None = None


ROWS = {
    "axpy": Row("`axpy` f32, 2^28", 1.0, 12 << 28),
    "absdiff": Row("`absdiff` u8, 2^29", 2.0, 3 << 29),
    "sinc_f32": Row("`sinc` f32, 2^27", 0.95, 8 << 27),
    "sinc_f64": Row("`sinc` f64, 2^27", 0.95, 16 << 27),
    "mandel": Row("`mandel` f32, 8192²", 2.3, rivals=("Numba",)),
    "mandel_fastmath": Row("`mandel` with `fastmath`", 1.0, rivals=("CuPy",), peer="mandel"),
    "add_row": Row("matrix + row, f32 16384²", 1.3, 8 << 28),
    "add_transposed": Row("`a + b.t()`, f32 16384²", 1.2, 12 << 28),
    "small_calls": Row("1,000 calls of `sinc` on 1,000", 1.3),
}


def run(command: list[str]) -> dict[tuple[str, ...], float]:
    """Reads lines of tab-separated keys and then a time, echoing them as progress."""
    times = {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=HERE) as process:
        for line in process.stdout or ():
            print(line, end="", file=sys.stderr)
            *key, milliseconds = line.split("\t")
            times[tuple(key)] = float(milliseconds)
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed")
    return times


def cells(row: Row, ours: float, peers: dict[str, float], copy: float) -> list[str]:
    rival = min((library for library in row.rivals if library in peers), key=peers.__getitem__)
    ratio = peers[rival] / ours
    return [
        row.title,
        f"{ours:.3f}",
        *(f"{peers[library]:.3f}" if library in peers else "" for library in LIBRARIES),
        f"{ratio:.2f}x {rival}",
        f"{row.goal}x" + ("" if ratio >= row.goal else ", missed"),
        f"{row.moved_bytes / ours / (COPY_BYTES / copy):.0%}" if row.moved_bytes else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--binary", type=Path, help="a built benches/gpu.rs, instead of cargo")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(ROWS):
        parser.error(f"unknown workloads: {', '.join(sorted(unknown))}")
    names = options.workloads or list(ROWS)

    cargo = ["cargo", "bench", "--quiet", "--bench", "gpu", "--"]
    ours = run([*([str(options.binary.resolve())] if options.binary else cargo), "copy", *names])
    theirs = run([sys.executable, "peers.py", *(ROWS[name].peer or name for name in names)])

    query = ["nvidia-smi", "--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    gpu, copy = subprocess.check_output(query, text=True).strip(), ours["copy",]
    print(f"{gpu}. A copy moves {COPY_BYTES / copy / 1e9:.2f} TB/s. Times are in ms.\n")
    header = ["Workload", "gpu-runtime", *LIBRARIES, "Speed", "Goal", "Of copy bandwidth"]
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for name in names:
        row = ROWS[name]
        peers = {key[1]: time for key, time in theirs.items() if key[0] == (row.peer or name)}
        print(f"| {' | '.join(cells(row, ours[name,], peers, copy))} |")


if __name__ == "__main__":
    main()
