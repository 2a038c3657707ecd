"""Usage: pool.py product|solve|eigh|svd N WORKERS CALLS fork|joblib"""

import multiprocessing
import os
import sys

kind, (n, workers, calls), start = sys.argv[1], map(int, sys.argv[2:5]), sys.argv[5]
os.environ["OPENBLAS_NUM_THREADS"] = str(max(1, len(os.sched_getaffinity(0)) // workers))

import joblib  # noqa: E402
import numpy as np  # noqa: E402


def work(seed: int) -> None:
    a, b = np.random.default_rng(seed).random((2, n, n))
    function = np.matmul if kind == "product" else getattr(np.linalg, kind)
    for _ in range(calls):
        a[0, 0] += 1
        function(*((a, b) if kind in ("product", "solve") else (a,)))


if start == "fork":
    multiprocessing.get_context("fork").Pool(workers).map(work, range(workers), 1)
else:
    joblib.Parallel(workers)(map(joblib.delayed(work), range(workers)))
