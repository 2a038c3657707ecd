"""../band_structure.py, ported to CuPy."""

import sys

import cupy as cp
import numpy as np

scale, random = float(sys.argv[1]), np.random.default_rng(1)
orbitals = int(160 * scale)
onsite, hopping = random.standard_normal((2, orbitals, orbitals))
phases = np.exp(1j * np.linspace(0, np.pi, 300))[:, None, None]
half = cp.asarray(onsite) + cp.asarray(phases) * cp.asarray(hopping)
energies, states = map(cp.asnumpy, cp.linalg.eigh(half + half.conj().transpose(0, 2, 1)))
print(f"{energies[:, : orbitals // 2].mean():.9g} {(abs(states[:, :, 0]) ** 4).sum():.7g}")
