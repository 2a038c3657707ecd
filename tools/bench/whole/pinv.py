"""A linear readout from features, one of which repeats another."""

import sys

import numpy as np

scale, random = float(sys.argv[1]), np.random.default_rng(1)
features = random.standard_normal((int(4000 * scale), int(2800 * scale)))
features[:, -1] = features[:, 0]
weights = np.linalg.pinv(features, 1e-10) @ np.tanh(features[:, :10])
print(f"{np.linalg.norm(weights):.9g}")
