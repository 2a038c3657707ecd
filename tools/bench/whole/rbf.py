"""Interpolates scattered measurements onto new points."""

import sys

import numpy as np
from scipy.interpolate import RBFInterpolator

scale, random = float(sys.argv[1]), np.random.default_rng(1)
points = random.uniform(-1, 1, (int(9000 * scale), 3))
surface = RBFInterpolator(points, np.sin(3 * points).sum(1), smoothing=1e-6)
print(f"{surface(random.uniform(-1, 1, (2000, 3))).std():.6g}")
