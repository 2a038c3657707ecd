"""Principal components of wide data with a few strong factors."""

import sys

import numpy as np
from sklearn.decomposition import PCA

scale, random = float(sys.argv[1]), np.random.default_rng(1)
samples, width = int(6000 * scale), int(3500 * scale)
data = random.standard_normal((samples, 20)) @ random.standard_normal((20, width))
data += random.standard_normal(data.shape)
print(f"{PCA(0.95, svd_solver='full').fit(data).explained_variance_.sum():.9g}")
