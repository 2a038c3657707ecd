"""A program gives the right answer and exits normally, whatever it does around its BLAS calls."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import (
    BUILD,
    DEBIAN,
    LINK,
    NETLIB,
    REAL_GPU,
    TESTS,
    compile_to,
    fake_only,
    needs_debian_programs,
    python,
    real_only,
    run,
)

SOURCE = TESTS / "programs/life.c"


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    return compile_to(tmp_path_factory.mktemp("life") / "life", "gcc", "-fopenmp", SOURCE, *LINK)


def live(program, *arguments, **options):
    outcome = run(program, *arguments, preload=False, OPENBLAS_NUM_THREADS=2, **options)
    assert outcome.stderr == ""
    return outcome


@pytest.mark.parametrize("devices", ["0", "0,0,0"])
def test_64_threads_beside_dlopen_and_dlclose(life, devices):
    outcome = live(life, "threads", NETLIB, OFFBLAS_DEVICES=devices)
    assert (outcome.report["gpu_calls"], outcome.report["cpu_calls"]) == (384, 0)


def test_64_threads_left_to_choose(life):
    outcome = live(
        life, "threads", DEBIAN / "blas64/libblas64.so.3", mode=None, OFFBLAS_CPU_BLAS=NETLIB
    )
    assert outcome.report["gpu_calls"] + outcome.report["cpu_calls"] == 384


@fake_only
def test_threads_that_call_at_once_do_not_wait_for_start_up(tmp_path):
    script = f"""
import ctypes, sys, threading
blas, library, n = ctypes.CDLL('{NETLIB}'), ctypes.CDLL(None), 300
def multiply():
    a = (ctypes.c_double * n**2)(*[1] * n**2)
    c, one, zero = type(a)(), ctypes.c_double(1), ctypes.c_double(0)
    for _ in range(3000):
        blas.cblas_dgemm(102, 111, 111, n, n, n, one, a, n, a, n, zero, c, n)
        if c[5] != n or library.offblas_gpu_calls():
            return print(c[5] == n, end='')
for _ in range(int(sys.argv[1])):
    threading.Thread(target=multiply).start()"""
    # The fake computes on the CPU, so it is measured before the threads take that.
    python(script, 1, mode=None, XDG_CACHE_HOME=tmp_path)
    outcome = python(script, 8, mode=None, XDG_CACHE_HOME=tmp_path, FAKE_GPU_START_MS=2000)
    assert outcome.stdout == "True" * 8
    assert outcome.report["cpu_reasons"]["GPU busy"] > 16


@pytest.mark.arm
def test_openmp_region(life):
    assert live(life, "openmp").report["gpu_calls"] == 64


def test_numpy_in_an_openmp_region_stays_silent():
    script = """
import ctypes
gomp = ctypes.CDLL('libgomp.so.1', ctypes.RTLD_GLOBAL)
import numpy as np
a = np.ones((90, 90))
gomp.GOMP_parallel(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: a.dot(a)), None, 2, 0)"""
    outcome = python(script)
    assert (outcome.stderr, outcome.report["gpu_calls"]) == ("", 2)


@pytest.mark.parametrize("provider", [NETLIB, None], ids=["netlib", "openblas"])
def test_fork_before_during_and_after_start_up(life, tmp_path, provider):
    path = tmp_path / "report.json"
    outcome = live(
        life, "forks", FAKE_GPU_START_MS=300, OFFBLAS_REPORT=path, OFFBLAS_CPU_BLAS=provider
    )
    assert set(outcome.stdout) == {"1"}
    children = [json.loads(other.read_text()) for other in tmp_path.glob("report.json.*")]
    assert len(children) == len(outcome.stdout) > 5
    assert all((child["gpu_calls"], child["cpu_calls"]) == (1, 0) for child in children)
    assert json.loads(path.read_text())["cpu_calls"] == 0


@pytest.mark.parametrize("milliseconds", [50, 1500])
def test_exit_during_start_up_or_a_call(life, milliseconds):
    outcome = live(life, "exit", milliseconds, FAKE_GPU_START_MS=300, OFFBLAS_CPU_BLAS=NETLIB)
    assert outcome.report["gpu_calls"] > 0 or milliseconds < 300 or REAL_GPU


@pytest.mark.arm
def test_calls_from_a_constructor_and_an_exit_handler(life):
    report = live(life, "edges").report
    assert (report["gpu_calls"], report["cpu_reasons"]) == (3, {})


@pytest.mark.arm
def test_exec(life):
    assert live(life, "exec").report["gpu_calls"] == 1


@pytest.mark.arm
def test_our_threads_take_no_signals(life):
    assert live(life, "signals", OFFBLAS_CPU_BLAS=NETLIB).report["gpu_calls"] == 1


def test_resources_stay_flat(life):
    calls = 100000 if REAL_GPU else 10000
    outcome = live(life, "endurance", calls)
    early, late = ([int(word) for word in line.split()] for line in outcome.stdout.splitlines())
    print("resident KiB, descriptors, threads:", early, late)
    assert outcome.report["gpu_calls"] == calls
    assert late[0] - early[0] < 1024
    assert late[1:] == early[1:]


@fake_only
def test_device_memory_is_given_back_when_idle():
    script = """
import harness, numpy as np
a = np.ones((99, 99))
for _ in range(2):
    assert (a @ a)[5, 5] == 99
    fake = harness.fake_gpu()
    assert fake.used[0] > 0 and harness.eventually(lambda: not fake.used[0])"""
    assert python(script).report["gpu_calls"] == 2


@fake_only
def test_host_built_with_asan(tmp_path):
    sources = ["-fsanitize=address", TESTS / "clients/products.f90", NETLIB]
    program = compile_to(tmp_path / "a", "gfortran", *sources)
    assert run(program, ASAN_OPTIONS="detect_leaks=0").report["gpu_calls"] == 3


def test_python_multiprocessing_and_ctrl_c():
    script = """
import multiprocessing, os, signal, threading, numpy as np
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
a = np.ones((300, 300))
def square(_):
    return (a @ a)[0, 0]
assert square(0) == 300
with multiprocessing.get_context('fork').Pool(2) as pool:
    assert pool.map(square, range(4)) == [300] * 4
threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    while True:
        square(0)
except KeyboardInterrupt:
    print(square(0))"""
    outcome = python(script)
    assert (outcome.stdout, outcome.report["cpu_calls"]) == ("300.0\n", 0)


def test_r_mclapply():
    needs_debian_programs()
    script = """a <- matrix(1, 200, 200); f <- function(i) (a %*% a)[1, 1]
        stopifnot(f(0) == 200, unlist(parallel::mclapply(1:4, f, mc.cores = 2)) == 200)"""
    assert run("Rscript", "-e", script).offloaded("dgemm") == 1


def test_the_program_is_left_as_it_was():
    """No vendor's library, no child, no threads at a fork, and its address space."""
    script = """
import os, resource, signal, warnings, numpy as np
warnings.simplefilter('error')
signal.signal(signal.SIGCHLD, lambda *_: print('SIGCHLD'))
def reserved():
    return int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()
a, before = np.ones((900, 900)), reserved()
assert (a @ a)[5, 5] == 900 and np.linalg.inv(2 * np.eye(99))[5, 5] == 0.5
assert reserved() - before < 2**30
maps = open('/proc/self/maps').read()
assert not any(name in maps for name in ('libcuda', 'libfake', 'libcublas'))
try:
    print(os.waitpid(-1, os.WNOHANG))
except ChildProcessError:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
if not os.fork():
    os._exit(0)
assert len(os.listdir('/proc/self/task')) == 1"""
    outcome = python(script)
    assert (outcome.stdout, outcome.report["gpu_calls"]) == ("", 2)


def test_main_may_end_with_pthread_exit(life):
    assert live(life, "pthread_exit", OFFBLAS_CPU_BLAS=NETLIB).report["gpu_calls"] == 3


def test_a_program_that_closes_and_reuses_our_descriptors():
    script = """
import os, numpy as np
a = np.ones((99, 99))
for _ in range(3):
    assert (a @ a)[5, 5] == 99
    os.closerange(3, 99)
    pipes = [os.pipe2(os.O_NONBLOCK) for _ in range(5)]
    assert (a @ a)[5, 5] == 99
    for out, into in pipes:
        assert (os.write(into, b'x'), os.read(out, 99)) == (1, b'x')"""
    assert python(script).report["gpu_calls"] == 6


@real_only
def test_a_forked_worker_can_use_cuda_and_hide_it():
    script = """
import multiprocessing, os, numpy as np
assert (np.ones((999, 999)) @ np.ones((999, 999)))[5, 5] == 999
def work(_):
    import cupy
    return cupy.ones(5).sum().item()
with multiprocessing.get_context('fork').Pool(1) as pool:
    assert pool.map(work, [0]) == [5]
os.environ['CUDA_VISIBLE_DEVICES'] = ''
import ctypes
assert ctypes.CDLL('libcuda.so.1').cuInit(0) == 100"""
    assert python(script).report["gpu_calls"] == 1


@real_only
@pytest.mark.parametrize("first", ["ours", "theirs"])
def test_pytorch_and_cupy_as_neighbours(first):
    script = """
import sys, time, numpy as np
a = np.ones((4000, 4000))
def ours():
    assert (a @ a)[5, 5] == 4000 and np.linalg.inv(2 * np.eye(600))[5, 5] == 0.5
if sys.argv[1] == 'ours':
    ours()
import torch, cupy
t, c = torch.ones(999, 999, device='cuda'), cupy.ones((999, 999))
for _ in range(2):
    assert (t @ t)[3, 3].item() == 999 == (c @ c)[3, 3].item()
    ours()
held = torch.cuda.mem_get_info()[0]
time.sleep(2.5)
assert torch.cuda.mem_get_info()[0] - held > 2**28
mapped = {line.split()[-1] for line in open('/proc/self/maps') if 'libcublas.so' in line}
assert len(mapped) == 1 and 'site-packages' in mapped.pop()"""
    assert python(script, first).offloaded("dgemm") >= 2


@pytest.mark.skipif(os.geteuid() != 0 or REAL_GPU, reason="makes a setgid program")
def test_a_privileged_process_ignores_our_variables(life, tmp_path):
    program = shutil.copy(life, tmp_path / "setgid")
    os.chown(program, -1, 65534)
    os.chmod(program, 0o2755)
    outcome = run(program, preload=False, OFFBLAS_MODE="nonsense", OFFBLAS_CPU_BLAS="/no/such.so")
    assert (outcome.report, outcome.stderr) == (None, "")


@fake_only
def test_no_library_is_loaded_from_the_working_directory(tmp_path):
    for folder in tmp_path, tmp_path / "lib":
        folder.mkdir(exist_ok=True)
        (folder / "libcuda.so.1").symlink_to(BUILD / "tests/libfake.so")
    script = "import numpy as np; np.ones((9, 9)) @ np.ones((9, 9))"
    relative = dict.fromkeys(["VIRTUAL_ENV", "CONDA_PREFIX", "ROCM_PATH"], ".")
    assert python(script, gpu=None, cwd=tmp_path, **relative).report["cpu_reasons"] == {"no GPU": 1}
    found = python(script, gpu=None, CONDA_PREFIX=tmp_path, OFFBLAS_KERNELS="builtin")
    assert found.report["gpu_calls"] == 1


def test_threadpoolctl_sees_what_it_saw_before():
    script = """
import numpy, scipy.linalg, threadpoolctl
print(sorted(map(str, threadpoolctl.threadpool_info())))"""
    plain = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "openblas" in plain
    assert python(script).stdout == plain
