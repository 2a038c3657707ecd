"""Finds the nearest neighbours of each embedding."""

import sys

import numpy as np
from sklearn.neighbors import NearestNeighbors

scale, random = float(sys.argv[1]), np.random.default_rng(1)
x = random.random((int(50000 * scale), 512))
print(f"{NearestNeighbors().fit(x).kneighbors()[0].mean():.8g}")
