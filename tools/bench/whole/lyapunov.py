"""The Hankel singular values of a linear system."""

import sys

import numpy as np
from scipy.linalg import solve_continuous_lyapunov

scale, random = float(sys.argv[1]), np.random.default_rng(1)
n = int(1000 * scale)
a = random.standard_normal((n, n)) / np.sqrt(n) - 1.5 * np.eye(n)
b, c = random.standard_normal((2, n, 4))
reach, sight = solve_continuous_lyapunov(a, -b @ b.T), solve_continuous_lyapunov(a.T, -c @ c.T)
print(f"{np.sqrt(np.linalg.eigvals(reach @ sight).real.max()):.8g}")
