"""The top of the spectrum of a dense random graph."""

import sys

import numpy as np
from scipy.sparse.linalg import eigsh

scale, random = float(sys.argv[1]), np.random.default_rng(1)
n = int(8000 * scale)
edges = np.triu(random.random((n, n)) < 0.1, 1)
values = eigsh((edges | edges.T).astype(float), 6, which="LA", tol=1e-8, v0=np.ones(n))[0]
print(f"{values.sum():.7g}")
