"""Prints the microseconds of level-2 calls on a matrix that does not change: the median once it has
had time to move to the GPU, and the number of calls before it did.

Usage: unchanged.py ROUTINE:N:huge|4k...
"""

import ctypes
import mmap
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas

ROUTINES: dict[str, Callable[[Any, Any], Any]] = {
    "gemv": lambda a, x: a @ x,
    "gemv-t": lambda a, x: x @ a,
    "symv": lambda a, x: blas.dsymv(1, a.T, x),
    "trmv": lambda a, x: blas.dtrmv(a.T, x),
    "trsv": lambda a, x: blas.dtrsv(a.T, x),
}
SECONDS = 0.4


def matrix(n: int, pages: str) -> Any:
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    a = np.empty(n * n) if pages == "huge" else np.frombuffer(mmap.mmap(-1, 8 * n * n, flags))
    a = a.reshape(n, n)
    a[:] = np.random.default_rng(1).random(n)
    a.flat[:: n + 1] = n
    return a


def measure(routine: str, n: int, pages: str) -> None:
    gpu_calls = getattr(ctypes.CDLL(None), "offblas_gpu_calls", int)
    a, x, before, times = matrix(n, pages), np.ones(n), gpu_calls(), list[float]()
    spent = 0.0
    while spent < SECONDS or len(times) < 10:
        began = time.perf_counter()
        ROUTINES[routine](a, x)
        times.append(time.perf_counter() - began)
        spent += min(times[-1], SECONDS / 20)
    on_cpu = len(times) - (gpu_calls() - before)
    late = statistics.median(times[-len(times) // 4 :]) * 1e6
    print(f"{routine:7}{n:6} {pages:5}{late:9.1f} us, {on_cpu} of {len(times)} on the CPU")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for word in sys.argv[1:]:
        name, order, kind = word.split(":")
        measure(name, int(order), kind)
