"""Clusters embeddings."""

import sys

import numpy as np
from sklearn.cluster import KMeans

scale, random = float(sys.argv[1]), np.random.default_rng(1)
x = random.random((int(100000 * scale), 512))
print(f"{KMeans(256, init='random', n_init=1, max_iter=50, random_state=0).fit(x).inertia_:.4g}")
