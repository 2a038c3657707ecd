import os
import sys

import harness
import pytest

# Options of harness.run for each way of reaching a GPU.
BACKENDS = {
    "cublas": {},
    "builtin": {"OFFBLAS_KERNELS": "builtin"},
    "hip": {"gpu": "hip", "OFFBLAS_BACKEND": "hip"},
}


@pytest.fixture(params=BACKENDS)
def backend(request):
    return BACKENDS[request.param]


@pytest.fixture(scope="session")
def common_server(tmp_path_factory):
    """The settings of one server for all of pytest's workers, which soon ends by itself."""
    folder = tmp_path_factory.getbasetemp().parent
    return {"XDG_RUNTIME_DIR": folder, "VIRTUAL_ENV": sys.prefix, "OFFBLAS_LINGER": 5}


@pytest.fixture
def many_calls(monkeypatch, common_server):
    """For tests that make very many small calls, beside other such tests. On a real GPU they share
    a server, since several would have it in turns. A program and its fake GPU share a core, since
    on two each would spin."""
    cores = sorted(os.sched_getaffinity(0))
    core = cores[int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % len(cores)]
    if harness.REAL_GPU:
        monkeypatch.setattr(harness, "SHARED_SETTINGS", common_server)
    else:
        monkeypatch.setenv("FAKE_GPU_CORE", str(core))
        os.sched_setaffinity(0, [core])
    yield
    os.sched_setaffinity(0, cores)
