"""Assimilates observations of a diffusing field."""

import sys

import numpy as np

scale, random = float(sys.argv[1]), np.random.default_rng(1)
n = int(900 * scale)
step = 0.8 * np.eye(n) + 0.1 * (np.eye(n, k=1) + np.eye(n, k=-1))
sensors = np.eye(n)[::3]
state, covariance = np.zeros(n), np.eye(n)
for _ in range(60):
    state, covariance = step @ state, step @ covariance @ step.T + 0.01 * np.eye(n)
    innovation = sensors @ covariance @ sensors.T + 0.1 * np.eye(len(sensors))
    gain = np.linalg.solve(innovation, sensors @ covariance).T
    state += gain @ (random.standard_normal(len(sensors)) - sensors @ state)
    covariance -= gain @ sensors @ covariance
print(f"{np.trace(covariance):.9g} {np.linalg.norm(state):.8g}")
