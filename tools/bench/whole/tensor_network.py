"""Applies gates to two sites of a matrix product state, and truncates their bond."""

import sys

import numpy as np

scale, random = float(sys.argv[1]), np.random.default_rng(1)
bond = int(400 * scale)
left, right = random.standard_normal((2, bond, 2, bond)) + 1j * random.standard_normal(
    (2, bond, 2, bond)
)
for _ in range(8):
    gate = np.linalg.qr(random.standard_normal((4, 4)) + 1j * random.standard_normal((4, 4)))[0]
    pair = np.tensordot(np.tensordot(left, right, 1), gate.reshape(2, 2, 2, 2), ((1, 2), (2, 3)))
    u, s, v = np.linalg.svd(pair.transpose(0, 2, 3, 1).reshape(2 * bond, -1), full_matrices=False)
    s = s[:bond] / np.linalg.norm(s[:bond])
    left, right = (u[:, :bond] * s).reshape(bond, 2, bond), v[:bond].reshape(bond, 2, bond)
print(f"{-(s**2 @ np.log(s**2)):.7g}")
