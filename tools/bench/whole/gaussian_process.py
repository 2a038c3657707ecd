"""Regression with error bars."""

import sys

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor

scale, random = float(sys.argv[1]), np.random.default_rng(1)
x = random.random((int(7000 * scale), 8))
model = GaussianProcessRegressor(alpha=0.1, optimizer=None).fit(x, np.sin(x.sum(1)))
mean, deviation = model.predict(random.random(x.shape), return_std=True)
print(f"{mean.mean():.8g} {deviation.mean():.7g}")
