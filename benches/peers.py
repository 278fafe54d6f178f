"""The workloads of gpu.rs in Numba, CuPy, PyTorch and JAX.

Prints a line `workload<TAB>library<TAB>milliseconds` for each, which compare.py reads. Arguments
select workloads by name. CuPy makes the data, and every library uses it in place.
"""

import math
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_ENABLE_X64", "true")
# numba-cuda 0.30 uses this name, which NumPy 2.5 removed.
vars(np).setdefault("row_stack", np.vstack)

import cupy as cp
import jax
import jax.numpy as jnp
import numba
import torch
from numba import cuda

SIDE = 16_384


@dataclass
class Workload:
    """Each library's call writes `out`, except JAX's, which returns its result."""

    expected: Any
    out: Any
    calls: dict[str, Callable[[], Any]]
    # The share of elements that may differ, where fused arithmetic changes an integer result.
    tolerance: float = 0.0


def uniform(shape: int | tuple[int, int], dtype: str = "float32") -> Any:
    return cp.random.uniform(-5, 5, shape, dtype=dtype)


def ufunc(signature: str, function: Callable[..., Any]) -> Any:
    return numba.vectorize([signature], target="cuda")(function)


def shared(*arrays: Any) -> tuple[list[Any], list[Any], list[Any]]:
    """The arrays as Numba, PyTorch and JAX see them."""
    return (
        [cuda.as_cuda_array(array, sync=False) for array in arrays],
        [torch.from_dlpack(array) for array in arrays],
        [jnp.from_dlpack(array) for array in arrays],
    )


def axpy() -> Workload:
    def scalar(a: Any, x: Any, y: Any) -> Any:
        return a * x + y

    a, x, y = np.float32(2.5), uniform(1 << 28), uniform(1 << 28)
    out = cp.empty_like(x)
    (nx, ny, nout), (tx, ty, tout), (jx, jy, _) = shared(x, y, out)
    in_numba = ufunc("float32(float32, float32, float32)", scalar)
    in_cupy = cp.ElementwiseKernel("T a, T x, T y", "T z", "z = a * x + y")
    in_jax = jax.jit(lambda x, y: scalar(a, x, y))
    calls = {
        "Numba": lambda: in_numba(a, nx, ny, out=nout),
        "CuPy": lambda: in_cupy(a, x, y, out),
        "PyTorch": lambda: torch.add(ty, tx, alpha=2.5, out=tout),
        "JAX": lambda: in_jax(jx, jy),
    }
    return Workload(scalar(a, x, y), out, calls)


def absdiff() -> Workload:
    def scalar(a: int, b: int) -> int:
        return a - b if a > b else b - a

    a, b = (cp.random.randint(0, 256, 1 << 29, dtype="uint8") for _ in range(2))
    out = cp.empty_like(a)
    (na, nb, nout), (ta, tb, tout), (ja, jb, _) = shared(a, b, out)
    in_numba = ufunc("uint8(uint8, uint8)", scalar)
    in_cupy = cp.ElementwiseKernel("T a, T b", "T c", "c = a > b ? a - b : b - a")
    in_jax = jax.jit(lambda a, b: jnp.maximum(a, b) - jnp.minimum(a, b))
    calls = {
        "Numba": lambda: in_numba(na, nb, out=nout),
        "CuPy": lambda: in_cupy(a, b, out),
        "PyTorch": lambda: torch.sub(torch.maximum(ta, tb), torch.minimum(ta, tb), out=tout),
        "JAX": lambda: in_jax(ja, jb),
    }
    return Workload(cp.maximum(a, b) - cp.minimum(a, b), out, calls)


def sinc(dtype: str, length: int, repeats: int = 1) -> Workload:
    pi, one = np.dtype(dtype).type(math.pi), np.dtype(dtype).type(1)

    def scalar(x: Any) -> Any:
        return one if x == 0 else math.sin(x * pi) / (x * pi)

    def repeated(call: Callable[[], Any]) -> Callable[[], Any]:
        def run() -> Any:
            for _ in range(repeats - 1):
                call()
            return call()

        return run

    x = uniform(length, dtype)
    out = cp.empty_like(x)
    (nx, nout), (tx, tout), (jx, _) = shared(x, out)
    in_numba = ufunc(f"{dtype}({dtype})", scalar)
    body = f"T t = x * T({math.pi}); y = x == 0 ? T(1) : sin(t) / t"
    in_cupy = cp.ElementwiseKernel("T x", "T y", body)
    in_jax = jax.jit(jnp.sinc)
    calls = {
        "Numba": repeated(lambda: in_numba(nx, out=nout)),
        "CuPy": repeated(lambda: in_cupy(x, out)),
        "PyTorch": repeated(lambda: torch.sinc(tx, out=tout)),
        "JAX": repeated(lambda: in_jax(jx)),
    }
    return Workload(cp.sinc(x), out, calls)


def mandel() -> Workload:
    """PyTorch and JAX have no loop that each element leaves on its own."""

    def scalar(tid: int, x0: Any, x1: Any, y0: Any, y1: Any, w: int, h: int, iters: int) -> int:
        re = x0 + np.float32(tid % w) * ((x1 - x0) / np.float32(w))
        im = y0 + np.float32(tid // w) * ((y1 - y0) / np.float32(h))
        zr = zi = np.float32(0)
        for step in range(iters):
            zr, zi = zr * zr - zi * zi + re, zr * zi + zi * zr + im
            if zr * zr + zi * zi >= np.float32(4):
                return step
        return 255

    in_numba = ufunc(f"uint8(uint32, {'float32, ' * 4}uint32, uint32, uint32)", scalar)
    in_cupy = cp.ElementwiseKernel(
        "float32 x0, float32 x1, float32 y0, float32 y1, uint32 w, uint32 h, uint32 iters",
        "uint8 out",
        """
        unsigned tid = i, step = 0;
        float re = x0 + (tid % w) * ((x1 - x0) / w), im = y0 + (tid / w) * ((y1 - y0) / h);
        for (float zr = 0, zi = 0; step < iters; step++) {
            float next = zr * zr - zi * zi + re;
            zi = 2 * zr * zi + im;
            zr = next;
            if (zr * zr + zi * zi >= 4) break;
        }
        out = step < iters ? step : 255;
        """,
    )
    window = (*map(np.float32, (-2, 1, -1, 1)), *map(np.uint32, (8192, 8192, 255)))
    tids = cp.arange(8192 * 8192, dtype="uint32")
    out = cp.empty(tids.size, "uint8")
    (ntids, nout), _, _ = shared(tids, out)
    calls = {
        "Numba": lambda: in_numba(ntids, *window, out=nout),
        "CuPy": lambda: in_cupy(*window, out),
    }
    return Workload(in_cupy(*window, out).copy(), out, calls, tolerance=0.01)


def add(transposed: bool) -> Workload:
    def scalar(a: Any, b: Any) -> Any:
        return a + b

    a, stored = uniform((SIDE, SIDE)), uniform((SIDE, SIDE) if transposed else SIDE)
    b, out = stored.T, cp.empty_like(a)
    (na, _, nout), (ta, tb, tout), (ja, jb, _) = shared(a, stored, out)
    # Numba gives wrong results when it has to add an axis to a device array.
    nb, tb = cuda.as_cuda_array(cp.atleast_2d(b), sync=False), tb.t()
    in_numba = ufunc("float32(float32, float32)", scalar)
    in_jax = jax.jit(lambda a, b: a + b.T)
    calls = {
        "Numba": lambda: in_numba(na, nb, out=nout),
        "CuPy": lambda: cp.add(a, b, out=out),
        "PyTorch": lambda: torch.add(ta, tb, out=tout),
        "JAX": lambda: in_jax(ja, jb),
    }
    return Workload(a + b, out, calls)


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "axpy": axpy,
    "absdiff": absdiff,
    "sinc_f32": lambda: sinc("float32", 1 << 27),
    "sinc_f64": lambda: sinc("float64", 1 << 27),
    "mandel": mandel,
    "add_row": lambda: add(transposed=False),
    "add_transposed": lambda: add(transposed=True),
    "small_calls": lambda: sinc("float32", 1000, repeats=1000),
}


def measure(workload: Workload, library: str) -> float | None:
    """The median wall time of a call and a synchronise, in milliseconds, as in gpu.rs."""
    call, synchronize = workload.calls[library], cp.cuda.runtime.deviceSynchronize

    def once() -> tuple[float, Any]:
        start = time.perf_counter()
        result = call()
        if library == "JAX":
            result.block_until_ready()
        else:
            synchronize()
        return time.perf_counter() - start, result

    workload.out.fill(0)
    synchronize()
    _, result = once()
    found = cp.from_dlpack(result) if library == "JAX" else workload.out
    wrong = float(cp.mean(~cp.isclose(found, workload.expected, atol=1e-5)))
    if wrong > workload.tolerance:
        print(f"{library} is left out: {wrong:.2%} of its results are wrong", file=sys.stderr)
        return None
    times: list[float] = []
    while len(times) < 100 and sum(times) < 0.5:
        times.append(once()[0])
    return statistics.median(times) * 1e3


def main() -> None:
    warnings.simplefilter("ignore", numba.NumbaPerformanceWarning)
    for name, build in WORKLOADS.items():
        if name in sys.argv[1:] or len(sys.argv) == 1:
            workload = build()
            for library in workload.calls:
                if milliseconds := measure(workload, library):
                    print(f"{name}\t{library}\t{milliseconds:.4f}", flush=True)


if __name__ == "__main__":
    main()
