"""../pinv.py, ported to CuPy."""

import sys

import cupy as cp
import numpy as np

scale, random = float(sys.argv[1]), np.random.default_rng(1)
features = random.standard_normal((int(4000 * scale), int(2800 * scale)))
features[:, -1] = features[:, 0]
on_gpu = cp.asarray(features)
weights = cp.asnumpy(cp.linalg.pinv(on_gpu, 1e-10) @ cp.tanh(on_gpu[:, :10]))
print(f"{np.linalg.norm(weights):.9g}")
