#!/usr/bin/env python3
"""Prints reference values of the normal CDF and its inverse, which the tests' oracle lacks.

Usage: `python3 tools/normal_reference.py COUNT`. Each line holds a function's name, an argument,
the nearest f64 to the true value, and the true value's distance from that in ULP.
"""

import math
import random
import sys

from coefficients import Real, normal_quantile
from mpmath import mp  # type: ignore[import-untyped]


def show(name: str, x: float, value: Real) -> None:
    nearest = float(value)
    print(f"{name} {x!r} {nearest!r} {float((value - nearest) / math.ulp(nearest)):.3f}")


def main() -> None:
    mp.dps = 40
    uniform = random.Random(1).uniform
    for i in range(int(sys.argv[1])):
        x = (uniform(-38.5, 0), uniform(-9, 9), uniform(-2, 1), -(2 ** uniform(-60, 0)))[i % 4]
        show("norm_cdf", x, mp.ncdf(x))
        tails = (2 ** uniform(-1074, -1), 2 ** uniform(-12, -1), 1 - 2 ** uniform(-53, -1))
        p = (uniform(0, 1), *tails)[i % 4]
        size = normal_quantile(-mp.log(4 * mp.mpf(p) * (1 - mp.mpf(p))))
        show("norm_ppf", p, size if p > 0.5 else -size)


if __name__ == "__main__":
    main()
