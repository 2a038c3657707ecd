"""The lowest states of a particle in a rough well, on a sinc grid."""

import sys

import numpy as np
from scipy.linalg import eigh, toeplitz

scale, random = float(sys.argv[1]), np.random.default_rng(1)
n = int(5000 * scale)
distance = np.arange(1, n)
kinetic = toeplitz(np.r_[np.pi**2 / 3, 2 * (-1.0) ** distance / distance**2])
energies, states = eigh(
    kinetic + np.diag(np.linspace(-1, 1, n) ** 2 + 0.01 * random.random(n)),
    subset_by_index=(0, n // 50),
)
print(f"{energies.sum():.9g} {abs(states[:, 0]).max():.7g}")
