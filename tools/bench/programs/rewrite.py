"""Multiplies by a matrix, and rewrites it at intervals. Usage: rewrite.py STEPS INTERVAL"""

import sys

import numpy as np

steps, interval = map(int, sys.argv[1:])
a, x = np.empty((6000, 6000)), np.random.default_rng(1).random(6000)
for step in range(steps):
    if step % interval == 0:
        np.add(x, step, out=a)
    a @ x
