"""Runs a stack of feed-forward layers token by token."""

import sys

import numpy as np

scale, random = float(sys.argv[1]), np.random.default_rng(1)
width = int(2048 * scale)
layers = [
    (
        (random.random((4 * width, width), np.float32) - 0.5) / width,
        (random.random((width, 4 * width), np.float32) - 0.5) / 8,
    )
    for _ in range(8)
]
for _ in range(250):
    x = random.random(width, np.float32)
    for up, down in layers:
        x = x + down @ np.maximum(up @ x, 0)
print(f"{np.linalg.norm(x):.4g}")
