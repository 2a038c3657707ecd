"""Times NumPy's products and solvers with OffBLAS held to the CPU, and then left to choose.

Usage: numpy_calls.py LIBRARY SIZE[,SIZE]... [CASE]...
"Inside" is the time in the named BLAS or LAPACK routine, copies to and from the GPU included.
"""

import ctypes
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg

# Each case takes a general matrix and a positive definite one.
CASES: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "matmul": ("dgemm", lambda a, s: a @ s),
    "lu": ("dgetrf", lambda a, s: scipy.linalg.lu_factor(a, check_finite=False)),
    "solve": ("dgesv", lambda a, s: np.linalg.solve(a, s[0])),
    "cholesky": ("dpotrf", lambda a, s: np.linalg.cholesky(s)),
    "inv": ("dgesv", lambda a, s: np.linalg.inv(a)),
    "qr": ("dgeqrf", lambda a, s: np.linalg.qr(a)),
    "eigh": ("dsyevd", lambda a, s: np.linalg.eigh(s)),
    "svd": ("dgesdd", lambda a, s: np.linalg.svd(a)),
}
LEAST_SECONDS = 0.1
LONG_SECONDS = 0.7  # a call this long is timed once


def figures(routine: str) -> tuple[float, int]:
    """The seconds spent in a routine so far, and its calls on the GPU."""
    text = ctypes.create_string_buffer(1 << 16)
    ctypes.CDLL(None).offblas_report(text, ctypes.c_size_t(len(text)))
    entry = json.loads(text.value)["routines"].get(routine, {})
    return entry.get("cpu_seconds", 0) + entry.get("gpu_seconds", 0), entry.get("gpu_calls", 0)


def measure(case: str, a: Any, s: Any) -> tuple[float, float, bool]:
    """The median time of the call and of the routine inside it, and whether the GPU ran it."""
    routine, call = CASES[case]
    runs: list[tuple[float, float]] = []
    on_gpu = False
    while len(runs) < 4 or (sum(total for total, _ in runs[1:]) < LEAST_SECONDS and len(runs) < 40):
        inside, gpu_calls = figures(routine)
        began = time.perf_counter()
        result = call(a, s)
        total = time.perf_counter() - began
        del result
        runs.append((total, figures(routine)[0] - inside))
        on_gpu = figures(routine)[1] > gpu_calls
        if total > LONG_SECONDS and (len(runs) > 1 or not on_gpu):
            break
    totals, insides = zip(*(runs[1:] or runs), strict=True)
    return statistics.median(totals), statistics.median(insides), on_gpu


def matrices(n: int) -> tuple[Any, Any]:
    a = np.random.default_rng(n).random((n, n)) - 0.5
    return a, a + a.T + n * np.eye(n)


def work(sizes: list[int], cases: list[str]) -> None:
    ctypes.CDLL(None).offblas_keep_figures()
    deadline = time.monotonic() + (10 if os.environ["OFFBLAS_MODE"] == "auto" else 0)
    while not figures("dsyevd")[1] and time.monotonic() < deadline:
        np.linalg.eigh(matrices(3000)[1])  # until starting the GPU has been repaid
    for n in sizes:
        a, s = matrices(n)
        for case in cases:
            print(json.dumps([case, n, *measure(case, a, s)]), flush=True)


def main(library: str, sizes: str, *cases: str) -> None:
    sides = []
    for mode in ("cpu", "auto"):
        environment = os.environ | {"LD_PRELOAD": os.path.abspath(library), "OFFBLAS_MODE": mode}
        command = [sys.executable, __file__, "--work", sizes, *(cases or CASES)]
        lines = subprocess.check_output(command, env=environment, text=True).splitlines()
        sides.append([json.loads(line) for line in lines])
    print(f"{'case':9}{'n':>6}{'CPU ms':>10}{'ours ms':>10}{'ratio':>7}  on   inside")
    for (case, n, cpu, cpu_in, _), (_, _, ours, ours_in, on_gpu) in zip(*sides, strict=True):
        print(
            f"{case:9}{n:6}{cpu * 1e3:10.2f}{ours * 1e3:10.2f}{cpu / ours:7.2f}  "
            f"{'GPU' if on_gpu else 'CPU'}  {CASES[case][0]:7}"
            f"{cpu_in * 1e3:10.2f}{ours_in * 1e3:9.2f}{cpu_in / max(ours_in, 1e-6):7.2f}"
        )


if __name__ == "__main__":
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(CASES):
        sys.exit(f"{__doc__}Cases: {' '.join(CASES)}")
    if sys.argv[1] == "--work":
        work([int(size) for size in sys.argv[2].split(",")], sys.argv[3:])
    else:
        main(*sys.argv[1:])
