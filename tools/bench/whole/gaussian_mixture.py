"""Fits a mixture with full covariances."""

import sys

import numpy as np
from sklearn.mixture import GaussianMixture

scale, random = float(sys.argv[1]), np.random.default_rng(1)
centres = random.standard_normal((8, 200))
x = centres[random.integers(8, size=int(40000 * scale))] + 3 * random.standard_normal(
    (int(40000 * scale), 200)
)
print(f"{GaussianMixture(8, max_iter=10, tol=0, random_state=0).fit(x).score(x):.5g}")
