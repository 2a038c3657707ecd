"""Kernel ridge regression by conjugate gradients."""

import sys

import numpy as np
from scipy.sparse.linalg import cg
from scipy.spatial.distance import cdist

scale, random = float(sys.argv[1]), np.random.default_rng(1)
points = random.random((int(10000 * scale), 3))
kernel = np.exp(-5 * cdist(points, points))
kernel.flat[:: len(points) + 1] += 0.05
weights, failure = cg(kernel, np.sin(6 * points).sum(1), rtol=1e-9)
print(failure, f"{np.linalg.norm(weights):.5g}")
