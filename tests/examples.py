"""Runs the built examples as a user would, and checks them against NumPy.

Usage: examples.py FOLDER_OF_EXAMPLES TARGET...
"""

import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def run(*command: str | Path, succeeds: bool = True) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == (0 if succeeds else 1), done
    return done.stdout + done.stderr


def check_sinc(sinc: Path, scratch: Path, targets: list[str]) -> None:
    source, result = scratch / "x.npy", scratch / "y.npy"
    points = np.random.default_rng(1).uniform(-5, 5, (70, 33, 3))
    for x in (points, np.asfortranarray(points, "float32"), np.array(0.0), np.zeros((0, 2))):
        np.save(source, x)
        results = set()
        for target in targets:
            run(sinc, source, "--target", target, "--output", result)
            y = np.load(result)
            assert (y.shape, y.dtype) == (x.shape, x.dtype)
            assert np.allclose(y, np.sinc(x), rtol=0, atol=4 * np.finfo(x.dtype).eps)
            results.add(y.tobytes())
        assert len(results) == 1, "the targets disagree"
    assert "[1000001] on cpu" in run(sinc, "--target", "cpu")

    np.save(source, np.arange(3))
    assert "not float32 or float64" in run(sinc, source, succeeds=False)
    np.save(source, points)
    source.write_bytes(source.read_bytes()[:500])
    assert str(source) in run(sinc, source, succeeds=False)


def check_mandel(mandel: Path, scratch: Path, targets: list[str]) -> None:
    image = scratch / "mandel.png"
    report = run(mandel, "--width", "301", "--height", "200", "--output", image)
    assert "images are identical" in report
    assert not any(f"{target}: skipped" in report for target in targets), report
    assert struct.unpack(">4sII", image.read_bytes()[12:24]) == (b"IHDR", 301, 200)


def main() -> None:
    folder, *targets = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        check_sinc(Path(folder, "sinc").resolve(), Path(scratch), targets)
        check_mandel(Path(folder, "mandel").resolve(), Path(scratch), targets)
    print(f"the examples work, with identical results on {', '.join(targets)}")


if __name__ == "__main__":
    main()
