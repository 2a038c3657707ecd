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
