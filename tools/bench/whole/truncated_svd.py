"""Latent topics of a table of counts."""

import sys

import numpy as np
from sklearn.decomposition import TruncatedSVD

scale, random = float(sys.argv[1]), np.random.default_rng(1)
counts = random.poisson(0.3, (int(20000 * scale), int(4000 * scale))).astype(float)
print(f"{TruncatedSVD(int(200 * scale), random_state=0).fit(counts).singular_values_.sum():.8g}")
