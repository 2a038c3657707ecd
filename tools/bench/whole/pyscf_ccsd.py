"""Two cycles of coupled cluster on benzene."""

import sys

import numpy as np
from pyscf import gto

ring = [(np.cos(i * np.pi / 3), np.sin(i * np.pi / 3), 0) for i in range(6)]
atoms = [(a, r * np.array(x)) for a, r in (("C", 1.39), ("H", 2.48)) for x in ring]
benzene = gto.M(atom=atoms, basis="cc-pvdz" if float(sys.argv[1]) >= 1 else "sto-3g", verbose=0)
print(f"{benzene.RHF().density_fit().run().CCSD().run(max_cycle=2).e_tot:.6f}")
