"""Multi-head attention over a batch of sequences."""

import sys

import numpy as np

scale, random = float(sys.argv[1]), np.random.default_rng(1)
width, heads = 1024, 8
x = random.standard_normal((max(1, int(32 * scale)), int(512 * scale), width), np.float32)
for _ in range(4):
    weights = random.standard_normal((3, width, width), np.float32) / 32
    q, k, v = ((x @ w).reshape(*x.shape[:2], heads, -1).transpose(0, 2, 1, 3) for w in weights)
    scores = np.exp(q @ k.transpose(0, 1, 3, 2) / 16)
    x = x + (scores @ v / scores.sum(-1, keepdims=True)).transpose(0, 2, 1, 3).reshape(x.shape)
print(f"{x.std(dtype=float):.4g}")
