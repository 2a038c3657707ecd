"""Takes implicit steps of a small system, one call at a time."""

import sys

import numpy as np

scale, random = float(sys.argv[1]), np.random.default_rng(1)
system, state = random.standard_normal((12, 12)), np.ones(12)
for step in range(int(150000 * scale)):
    state = np.linalg.solve(np.eye(12) + 1e-3 * system @ system.T, state + np.sin(step))
print(f"{np.linalg.norm(state):.7g}")
