import os

import pytest
from harness import REAL_GPU

# Options of harness.run for each way of reaching a GPU.
BACKENDS = {
    "cublas": {},
    "builtin": {"OFFBLAS_KERNELS": "builtin"},
    "hip": {"gpu": "hip", "OFFBLAS_BACKEND": "hip"},
}


@pytest.fixture(params=BACKENDS)
def backend(request):
    return BACKENDS[request.param]


@pytest.fixture
def one_core(monkeypatch):
    """Puts the program and the fake GPU on this worker's core. They then take turns, where on two
    cores each would spin, and slow the other workers down."""
    cores = sorted(os.sched_getaffinity(0))
    core = cores[int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % len(cores)]
    if not REAL_GPU:
        monkeypatch.setenv("FAKE_GPU_CORE", str(core))
        os.sched_setaffinity(0, [core])
    yield
    os.sched_setaffinity(0, cores)
