"""The modes of a random ecosystem."""

import sys

import numpy as np

scale, random = float(sys.argv[1]), np.random.default_rng(1)
n = int(1800 * scale)
links = random.standard_normal((n, n)) * (random.random((n, n)) < 0.3)
rates, modes = np.linalg.eig(links / np.sqrt(n) - np.diag(random.uniform(0.5, 1.5, n)))
slowest = rates.real.argmax()
print(f"{rates[slowest].real:.8g} {abs(modes[:, slowest]).max():.7g}")
