"""Matrices stay on the GPU between calls, and a copy is never stale."""

import functools
import sys

import pytest
from harness import NETLIB, TESTS, fake_only, offblas, python, real_only, run

CLIENT = [sys.executable, TESTS / "clients/reuse.py"]
PREAMBLE = "from clients.reuse import *\nimport harness, time\ncall('offblas_keep_figures')\n"
SCENARIOS = """one_element neighbours_in_the_first_and_last_page read another_thread discarded_pages
    mapped_again moved_over_another resized partly_unmapped forked closed_descriptors
    shared_and_file_mappings registered_with_io_uring open_device blocks_and_transposes factors
    not_finite"""


@functools.cache
def can_watch():
    return "Reuse of matrices: automatic" in offblas("info", gpu=None, check=False).stdout


@pytest.fixture
def watching():
    if not can_watch():
        pytest.skip("this kernel or container cannot watch for writes")


@pytest.mark.usefixtures("watching", "many_calls")
@pytest.mark.parametrize("scenario", SCENARIOS.split())
def test_a_copy_is_never_stale(scenario):
    run(*CLIENT, scenario)


@pytest.mark.usefixtures("watching", "many_calls")
@pytest.mark.parametrize(("seed", "cap"), [(1, None), (2, None), (3, "1M")])
def test_a_random_mix_of_calls_writes_frees_and_forks(seed, cap):
    run(*CLIENT, "random_mix", seed, 400, OFFBLAS_DEVICE_MEMORY=cap)


@pytest.mark.parametrize("scenario", ["promised", "broken_promise"])
def test_a_promise_holds_in_any_memory(scenario, backend):
    run(*CLIENT, scenario, **backend)


def test_under_a_filter_of_system_calls_only_promises_count():
    script = """
allow_all = (ctypes.c_uint16 * 4)(6, 0, 0, 0x7fff)
no_new_privileges, set_seccomp, mode_filter = 38, 22, 2
assert not call('prctl', no_new_privileges, 1, 0, 0, 0)
program = (ctypes.c_long * 2)(1, ctypes.addressof(allow_all))
assert not call('prctl', set_seccomp, mode_filter, program)
never_kept(mapped()[0], 'filtered')
promised()"""
    python(PREAMBLE + script)


def test_reuse_can_be_turned_off():
    python(PREAMBLE + "never_kept(mapped()[0], '')", OFFBLAS_REUSE=" Off")


@fake_only
@pytest.mark.usefixtures("watching")
def test_a_copy_goes_when_its_matrix_is_freed_or_the_program_is_idle():
    script = """
(a, base), small = mapped(), np.ones((9, 9))
kept(a)
gpu = harness.fake_gpu()
assert harness.eventually(lambda: not gpu.used[0])
assert [multiply(a), multiply(a)] == [False, True]
before = gpu.used[0]
call('munmap', base, SPAN)
multiply(small)
assert gpu.used[0] <= before - BYTES"""
    python(PREAMBLE + script)


@pytest.mark.usefixtures("watching")
def test_copies_count_towards_the_cap_and_yield_to_other_calls():
    script = """
matrices = [mapped()[0] for _ in range(20)]
turns = [sum(multiply(a) for a in matrices) for _ in range(6)]
assert 8 < turns[-1] == turns[-2] < 15, turns
large = random.random((400, 400))
sl.lu_factor(large)
assert sum(multiply(a) for a in matrices) < turns[-1]"""
    outcome = python(PREAMBLE + script, OFFBLAS_DEVICE_MEMORY="8M")
    assert outcome.report["cpu_calls"] == 0
    assert outcome.fake["most_device"] <= 8 << 20


@pytest.mark.usefixtures("watching")
def test_a_matrix_that_keeps_changing_is_watched_ever_more_rarely():
    script = """
a, reused = mapped()[0], 0
for step in range(120):
    if step % 5 == 0:
        a[100, 5] += 1
    reused += multiply(a)
assert 0 < reused < 8, reused"""
    python(PREAMBLE + script)


@fake_only
@pytest.mark.usefixtures("watching")
@pytest.mark.parametrize("control", ["fail", "kill"])
def test_a_fault_at_any_point_leaves_no_bad_copy(control):
    script = f"""
multiply(mapped()[0])
gpu, x = harness.fake_gpu(), np.ones(N)
for point in range(1, 60, {1 if control == "fail" else 5}):
    a, base = mapped()
    for use in range(5):
        if use == 2:
            gpu.{control} = gpu.calls + point
        np.testing.assert_allclose(a @ x, a.sum(1))
    gpu.{control} = 0
    kept(a)"""
    assert python(PREAMBLE + script).report["cpu_reasons"]["GPU fault"] > 5


@pytest.mark.usefixtures("watching")
@pytest.mark.parametrize(
    ("routine", "changes"),
    [("gemm", False), ("gemm", True), pytest.param("gemv", False, marks=real_only), ("gemv", True)],
)
def test_by_default_only_an_unchanged_matrix_is_kept(routine, changes):
    """The fake's gemm beats Netlib's, but its gemv does not."""
    script = f"""
blas, n, k = ctypes.CDLL('{NETLIB}'), 1500, {16 if routine == "gemm" else 1}
a, x, y = random.random((n, n)), random.random((k, n)), np.zeros((k, n))
one, zero = ctypes.c_double(1), ctypes.c_double(0)
while a[0, 0] < (100 if {changes} else 3) and report()['cpu_calls'] < 2000:
    if {changes} or report()['reused_bytes'] or report()['gpu_calls'] > 500:
        a += 1
    if k == 1:
        blas.cblas_dgemv(102, 112, n, n, one, a.ctypes, n, x.ctypes, 1, zero, y.ctypes, 1)
    else:
        blas.cblas_dgemm(102, 112, 111, n, k, n, one, a.ctypes, n, x.ctypes, n, zero, y.ctypes, n)
    np.testing.assert_allclose(y[0], np.einsum('ij,j', a, x[0]))"""
    report = python(PREAMBLE + script, mode=None).report
    assert (report["reused_bytes"] > 0) != changes
    if (routine, changes) == ("gemv", True):
        assert (report["gpu"], list(report["cpu_reasons"])) == ("", ["matrix not on the GPU"])


@real_only
@pytest.mark.parametrize("is_early", [True, False])
@pytest.mark.parametrize("package", ["cupy", "torch"])
def test_a_write_by_dma(package, is_early):
    script = f"""
a, base = mapped()
{"" if is_early else "kept(a)"}
import {package}
if '{package}' == 'cupy':
    cupy.cuda.runtime.hostRegister(base, SPAN, 0)
    write = lambda value: cupy.full(4, value).get(out=a[100, 5:9])
else:
    torch.cuda.cudart().cudaHostRegister(base, SPAN, 0)
    target = torch.from_numpy(a[100, 5:9])
    write = lambda value: target.copy_(torch.full([4], value).double().cuda())
for value in range(40):
    multiply(a)
    write(float(value))
    assert a[100, 6] == value
assert 'device' in report()['reuse_problem']"""
    python(PREAMBLE + script)
