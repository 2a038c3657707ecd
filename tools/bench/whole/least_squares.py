"""Fits a function with random Fourier features."""

import sys

import numpy as np

scale, random = float(sys.argv[1]), np.random.default_rng(1)
x = random.uniform(-1, 1, (int(12000 * scale), 12))
design = np.cos(x @ random.standard_normal((12, int(2500 * scale))) + 0.7)
y = np.sin(x.sum(1))
coefficients, _, rank, _ = np.linalg.lstsq(design, y, rcond=None)
print(rank, f"{np.linalg.norm(design @ coefficients - y):.6g}")
