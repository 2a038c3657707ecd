"""A program that works without us works with us, however it leaves a call and under any limit."""

import pytest
from harness import (
    LINK,
    REFERENCE,
    REFERENCE_PATH,
    TESTS,
    compile_to,
    needs_debian_programs,
    needs_mount_namespaces,
    python,
    run,
)


@pytest.fixture(scope="module")
def abandon(tmp_path_factory):
    libraries = ["-Wl,--no-as-needed", *LINK, *REFERENCE]
    source = TESTS / "programs/abandon.cpp"
    return compile_to(tmp_path_factory.mktemp("guest") / "abandon", "g++", source, *libraries)


@pytest.mark.parametrize(
    "way", ["longjmp", pytest.param("throw", marks=pytest.mark.arm), "signal", "cancel"]
)
def test_a_call_that_never_returns(abandon, way):
    assert run(abandon, way, preload=False, LD_LIBRARY_PATH=REFERENCE_PATH).stderr == ""


@pytest.mark.parametrize("mode", ["auto", "gpu"])
def test_a_call_needs_at_most_8_kib_more_stack(tmp_path, mode):
    program = compile_to(tmp_path / "a", "gcc", TESTS / "programs/stack.c", *REFERENCE)
    options = {"LD_LIBRARY_PATH": REFERENCE_PATH, "OFFBLAS_LOG": tmp_path / "log"}
    ours = run(program, mode=mode, **options)
    assert ours.offloaded("dgemm") > 0 < ours.offloaded("dgetrf")
    assert int(ours.stdout) <= int(run(program, preload=False, **options).stdout) + 8192


def test_the_gpus_arithmetic_raises_the_cpus_flags():
    script = """
import numpy as np
def flags(a, b):
    seen = []
    with np.errstate(all='call', under='ignore', call=lambda name, _: seen.append(name)):
        a @ b
    return seen
for dtype, large in ('f', 1e30), ('d', 1e200), ('D', 1e200):
    one = np.ones((40, 40), dtype)
    print(flags(one, one), flags(large * one, large * one), flags(np.nan * one, one))
infinite = np.full((40, 40), np.inf)
print(flags(infinite, np.zeros((40, 40))), flags(infinite, np.ones((40, 40))))"""
    ours = python(script, OPENBLAS_NUM_THREADS=1)
    assert (ours.report["cpu_calls"], ours.stdout.count("overflow")) == (0, 3)
    assert ours.stdout.splitlines()[:2] == ["[] ['overflow'] []"] * 2
    assert ours.stdout.splitlines()[-1] == "['invalid value'] []"


@pytest.mark.parametrize(
    "limit", ["--fsize=0", "--nofile=5", "--as=700000000", "--stack=300000", "--nproc=1"]
)
def test_resource_limits_cannot_make_us_kill_the_program(tmp_path, limit):
    program = compile_to(tmp_path / "a", "gcc", TESTS / "programs/stack.c", *REFERENCE)
    options = {
        "OFFBLAS_REPORT": tmp_path / "%p",
        "OFFBLAS_LOG": tmp_path / "log",
        "FAKE_GPU_STATS": None,
    }
    assert run(
        "prlimit", limit, program, mode=None, LD_LIBRARY_PATH=REFERENCE_PATH, **options
    ).stdout


def test_a_call_stays_on_the_cpu_where_its_backup_has_no_room():
    """A private mount stands in for the cgroup, in the formats of both of its versions."""
    needs_mount_namespaces()
    script = """
import os, pathlib, numpy as np, scipy.linalg as sl
os.system('mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/memory')
a = np.ones((1100, 1100)) + 1100 * np.eye(1100)
for limit in 2**33, 2**33 + 2**23:
    for name in 'memory.max', 'memory/memory.limit_in_bytes':
        pathlib.Path('/sys/fs/cgroup', name).write_text(str(limit))
    for name in 'memory.current', 'memory/memory.usage_in_bytes':
        pathlib.Path('/sys/fs/cgroup', name).write_text(str(2**33 * (limit > 2**33)))
    assert sl.lu_factor(a)[0][1, 0] == 1 / 1101"""
    figures = python(script, launcher=["unshare", "-rm"]).report["routines"]["dgetrf"]
    assert (figures["gpu_calls"], figures["cpu_reasons"]) == (1, {"no memory": 1})


def test_standard_streams_that_the_program_closed_stay_closed(tmp_path):
    script = """
import os, numpy as np
a = np.ones((600, 600))
os.closerange(0, 3)
for _ in range(9):
    a @ a[0], a[:50] @ a
assert [os.open(os.devnull, os.O_RDWR) for _ in range(3)] == [0, 1, 2]"""
    assert python(script, OFFBLAS_LOG=tmp_path / "log").offloaded("dgemv") > 0


def test_r_names_its_own_blas():
    needs_debian_programs()
    command = ["Rscript", "-e", "cat(extSoftVersion()['BLAS'], La_library())"]
    assert run(*command).stdout == run(*command, preload=False).stdout
