"""Times whole programs, start-up included, without OffBLAS and with it.

Usage: programs.py LIBRARY [NAME | COMMAND]...
A name may also be pool:product|solve|eigh|svd:N:WORKERS:CALLS:fork|joblib.
A short program runs several times, and its best time counts.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PREAMBLE = "import numpy as np; random = np.random.default_rng(1)\n"
MOLECULE = """
from pyscf import gto
ring = [(np.cos(i * np.pi / 3), np.sin(i * np.pi / 3), 0) for i in range(6)]
atoms = [(a, r * np.array(x)) for a, r in (("C", 1.39), ("H", 2.48)) for x in ring]
mol = gto.Mole(atom=atoms, verbose=0)
"""
REWRITING = """
a, x = np.empty((6000, 6000)), random.random(6000)
for step in range(%d):
    if step %% %d == 0:
        np.add(x, step, out=a)
    a @ x"""
PROGRAMS = {
    "pca": """
from sklearn.decomposition import PCA
PCA(50, svd_solver="full").fit(random.random((8000, 5000)))""",
    "ridge": """
from sklearn.linear_model import RidgeCV
RidgeCV((0.1, 1, 10)).fit(random.random((6500, 7000)), random.random(6500))""",
    "gaussian-process": """
from sklearn.gaussian_process import GaussianProcessRegressor
x = random.random((7000, 8))
GaussianProcessRegressor(alpha=0.1, optimizer=None).fit(x, x.sum(1)).predict(x, return_std=True)""",
    "expm": """
from scipy.linalg import expm
expm(random.standard_normal((6500, 6500)) / 5)""",
    "training": """
x, w1, w2 = (random.random((8000, 8000), np.float32) / 8000 for _ in range(3))
for _ in range(3):
    hidden = np.maximum(x @ w1, 0)
    error = hidden @ w2 - x
    w1 -= x.T @ ((error @ w2.T) * (hidden > 0))
    w2 -= hidden.T @ error""",
    "small-calls": """
a = random.random((12, 12))
for _ in range(100000):
    np.linalg.solve(a @ a, a)""",
    "kmeans": """
from sklearn.cluster import KMeans
x = random.random((100000, 512))
KMeans(256, init="random", n_init=1, max_iter=50, random_state=0).fit(x)""",
    "neighbours": """
from sklearn.neighbors import NearestNeighbors
x = random.random((50000, 512))
NearestNeighbors().fit(x).kneighbors(x)""",
    "pyscf-scf": MOLECULE + "mol.build(basis='cc-pvtz').RHF().density_fit().run()",
    "pyscf-ccsd": MOLECULE
    + "mol.build(basis='cc-pvdz').RHF().density_fit().run().CCSD().run(max_cycle=2)",
    "cg": """
from scipy.sparse.linalg import cg
a = np.add.outer(*[random.random(10000) / 10000] * 2)
a.flat[::10001] += np.logspace(0, 4, 10000)
cg(a, np.ones(10000), rtol=1e-12, maxiter=600)""",
    "eigsh": """
from scipy.sparse.linalg import eigsh
a = np.add.outer(*[random.random(8000) / 8000] * 2)
a.flat[::8001] += np.linspace(0, 10, 8000)
eigsh(a, 6, tol=1e-6, v0=np.ones(8000))""",
    "solve-ivp": """
from scipy.integrate import solve_ivp
h = 1j * np.add.outer(*[random.random(4096) / 4096] * 2)
h.flat[::4097] += 1j * np.arange(4096) / 100
solve_ivp(lambda t, y: h @ y, (0, 2), np.ones(4096, complex), rtol=1e-6, t_eval=[2])""",
    "logistic": """
from sklearn.linear_model import LogisticRegression
x = random.random((60000, 784))
LogisticRegression(max_iter=100, tol=0).fit(x, x[:, :10].argmax(1))""",
    "inference": """
layers = [(random.random((8192, 2048), "f"), random.random((2048, 8192), "f")) for _ in range(8)]
x = np.ones(2048, "f")
for _ in range(250):
    for up, down in layers:
        x = np.tanh(x + down @ np.maximum(up @ x, 0))""",
    "rewrite-always": REWRITING % (40, 1),
    "rewrite-30th": REWRITING % (900, 30),
    "nothing": "",
}
POOL = """
import os
kind, n, workers, calls, start = "%s".split(":")
os.environ["OPENBLAS_NUM_THREADS"] = str(max(1, len(os.sched_getaffinity(0)) // int(workers)))
import multiprocessing, joblib, numpy as np
def work(seed):
    a, b = np.random.default_rng(seed).random((2, int(n), int(n)))
    for _ in range(int(calls)):
        a[0, 0] += 1
        two = {"product": np.matmul, "solve": np.linalg.solve}.get(kind)
        two(a, b) if two else getattr(np.linalg, kind)(a)
if start == "fork":
    multiprocessing.get_context("fork").Pool(int(workers)).map(work, range(int(workers)), 1)
else:
    joblib.Parallel(int(workers))(map(joblib.delayed(work), range(int(workers))))"""


def measure(command: list[str], settings: dict[str, str]) -> tuple[float, float]:
    """Seconds, and peak resident MiB."""
    began = time.perf_counter()
    process = subprocess.Popen(command, env=os.environ | {"PYTHONWARNINGS": "ignore"} | settings)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def command_for(name: str) -> list[str]:
    if name.startswith("pool:"):
        return [sys.executable, "-c", POOL % name.removeprefix("pool:")]
    return [sys.executable, "-c", PREAMBLE + PROGRAMS[name]] if name in PROGRAMS else name.split()


def main(library: str, *names: str) -> None:
    print(f"{'program':30}{'CPU s':>8}{'ours s':>8}{'ratio':>7}{'more MiB':>9}  in BLAS: GPU, CPU")
    for name in names or PROGRAMS:
        command, preload = command_for(name), {"LD_PRELOAD": os.path.abspath(library)}
        with tempfile.NamedTemporaryFile("r") as file:
            # The report costs time on each call, which only the small calls would show.
            report = {} if name == "small-calls" else {"OFFBLAS_REPORT": file.name}
            sides = [[measure(command, settings)] for settings in ({}, preload | report)]
            while sum(seconds for seconds, _ in sides[0]) < 2.5 and len(sides[0]) < 100:
                for runs, settings in zip(sides, ({}, preload), strict=True):
                    runs.append(measure(command, settings))
            figures = json.loads(file.read() or "{}")
        (cpu, memory), (ours, our_memory) = map(min, sides)
        print(
            f"{Path(name).name:30}{cpu:8.4f}{ours:8.4f}{cpu / ours:7.2f}"
            f"{our_memory - memory:9.1f}  "
            f"{figures.get('gpu_seconds', 0):.2f}, {figures.get('cpu_seconds', 0):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(f"{__doc__}Names: {' '.join(PROGRAMS)}")
    main(*sys.argv[1:])
