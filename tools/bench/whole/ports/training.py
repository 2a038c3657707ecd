"""../training.py, ported to CuPy."""

import sys

import cupy as cp
import numpy as np

scale, random = float(sys.argv[1]), np.random.default_rng(1)
width = int(2048 * scale)
x = random.standard_normal((int(8192 * scale), width), np.float32)
w1, w2 = random.standard_normal((2, width, width), np.float32) / width**0.5
x, w1, w2 = map(cp.asarray, (x, w1, w2))
for _ in range(15):
    hidden = cp.tanh(x @ w1)
    error = (hidden @ w2 - x) / len(x)
    w1 -= 0.1 * x.T @ ((error @ w2.T) * (1 - hidden**2))
    w2 -= 0.1 * hidden.T @ error
print(f"{float(error.std(dtype=float)) * len(x):.4g}")
