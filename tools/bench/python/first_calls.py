"""Prints the milliseconds of each of a fresh process's first calls, at n = 4000.

Usage: first_calls.py CASE CALLS
"""

import sys
import time

import numpy as np
from cases import CASES, matrices

a, s = matrices(4000, "d")
times = []
for _ in range(int(sys.argv[2])):
    began = time.perf_counter()
    CASES[sys.argv[1]][1](np, a, s)
    times.append(f"{(time.perf_counter() - began) * 1e3:.1f}")
print(sys.argv[1], *times)
