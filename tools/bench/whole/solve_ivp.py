"""Integrates Schrodinger's equation with long-range hopping."""

import sys

import numpy as np
from scipy.integrate import solve_ivp
from scipy.linalg import toeplitz

scale, random = float(sys.argv[1]), np.random.default_rng(1)
n = int(4096 * scale)
generator = -1j * (toeplitz(1 / np.arange(1, n + 1) ** 1.5) + np.diag(random.random(n)))
path = solve_ivp(
    lambda _, state: generator @ state,
    (0, 10),
    np.eye(1, n, n // 2, complex)[0],
    rtol=1e-7,
    atol=1e-10,
)
print(f"{(abs(path.y[:, -1]) ** 4).sum():.6g}")
