"""The bands of a tight-binding chain, at all wave numbers at once."""

import sys

import numpy as np

scale, random = float(sys.argv[1]), np.random.default_rng(1)
orbitals = int(160 * scale)
onsite, hopping = random.standard_normal((2, orbitals, orbitals))
phases = np.exp(1j * np.linspace(0, np.pi, 300))[:, None, None]
half = onsite + phases * hopping
energies, states = np.linalg.eigh(half + half.conj().transpose(0, 2, 1))
print(f"{energies[:, : orbitals // 2].mean():.9g} {(abs(states[:, :, 0]) ** 4).sum():.7g}")
