"""The report explains any program, once, and can be had from inside it."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, LIBRARY, NETLIB, REAL_GPU, needs_debian_programs, offblas, python, run

# The Schur form is computed by a routine that is not taken, which calls some that are.
LYAPUNOV = """
import numpy as np, scipy.linalg as sl
a = np.random.default_rng(1).standard_normal((200, 200))
x = sl.solve_continuous_lyapunov(a, a + a.T)
assert np.allclose(np.einsum('ij,jk', a, x) + np.einsum('ij,kj', x, a), a + a.T)"""
POOL = """
import multiprocessing, sys, numpy as np
with multiprocessing.get_context(sys.argv[1]).Pool(3) as pool:
    pool.starmap(np.dot, [(np.ones((90, 90)),) * 2] * 6, 1)"""


def seconds_counted(report):
    others = sum(routine["seconds"] for routine in report["other_routines"].values())
    return report["cpu_seconds"] + report["gpu_seconds"] + others


def test_routines_that_are_not_taken_are_timed_and_no_time_is_counted_twice():
    report = python(LYAPUNOV, mode="cpu", OPENBLAS_NUM_THREADS=1).report
    assert report["other_routines"]["dtrsyl"]["calls"] == 1
    assert report["routines"]["dgemm"]["cpu_calls"] >= 4
    assert seconds_counted(report) == pytest.approx(report["algebra_seconds"], abs=1e-4)
    assert 0 < report["algebra_seconds"] < report["wall_seconds"]
    assert re.search(
        r"went to BLAS and LAPACK.* of d\w+: (a routine that|OFFBLAS)", report["verdict"]
    )


def test_a_refused_call_does_not_count_its_inner_calls_again():
    script = f"""
import ctypes, numpy as np
a, n = np.random.rand(500, 500), ctypes.byref(ctypes.c_int(500))
lapack = ctypes.CDLL('{NETLIB.parent.parent}/lapack/liblapack.so.3')
lapack.dgetrf_(n, n, a.ctypes, n, np.zeros(500, 'i').ctypes, ctypes.byref(ctypes.c_int()))"""
    report = python(script, OFFBLAS_DEVICE_MEMORY="1M").report
    assert report["gpu_calls"] > 0 < report["routines"]["dgetrf"]["cpu_seconds"]
    assert seconds_counted(report) == pytest.approx(report["algebra_seconds"], abs=1e-4)


def test_timed_routines_keep_their_arguments_and_results():
    script = """
import numpy as np
from scipy.linalg import blas, lapack
a = np.arange(1.0, 10).reshape(3, 3) ** 2
print(blas.zdotc([1j, 2], [3, 4j]), blas.cdotu([1j], [2]), blas.snrm2([3, 4]))
print(blas.idamax([1, 5, 2]), a[0] @ a[1], lapack.dlange('f', a))
print(lapack.dgesvx(a, a), lapack.zgges(lambda *_: 0, a, a.T))"""
    outcome = python(script, mode="cpu")
    assert outcome.stdout == python(script, preload=False).stdout
    assert {"snrm2", "idamax", "ddot", "dlange", "dgesvx"} <= set(outcome.report["other_routines"])


def test_calls_side_by_side_fill_no_more_than_the_wall_time():
    script = """
import threading, numpy as np
a = np.ones((700, 700))
threads = [threading.Thread(target=lambda: [a.dot(a) for _ in range(9)]) for _ in range(8)]
[thread.start() for thread in threads], [thread.join() for thread in threads]"""
    report = python(script, mode="cpu", OPENBLAS_NUM_THREADS=1).report
    assert report["algebra_seconds"] < min(report["wall_seconds"], report["cpu_seconds"] / 2)
    wall, left = map(float, re.search(r"Of (\S+) s.*most (\S+) s", report["verdict"]).groups())
    assert left <= wall


def test_each_refusal_names_its_cause():
    script = """
import ctypes, numpy as np, scipy.linalg as sl
a = np.random.rand(30, 30)
sl.eig(a, left=True)
ctypes.CDLL('libm.so.6').fesetround(0x800)
a @ a"""
    routines = python(script).report["routines"]
    assert routines["dgeev"]["cpu_reasons"] == {"options that the GPU lacks": 1}
    assert routines["dgemm"]["cpu_reasons"] == {"directed rounding": 1}


@pytest.mark.parametrize("start", ["fork", "spawn", "forkserver"])
@pytest.mark.parametrize("launcher", [(), ("sh", "-c", '"$@"; ls >&-; true', "sh")])
def test_a_pools_workers_add_up_to_one_report(start, launcher):
    printed = python(POOL, start, launcher=launcher, mode="cpu", OFFBLAS_REPORT=1).stderr
    assert printed.count("offblas: ") == 1, printed
    assert re.search(r"^dgemm +64-255 +0 +0\.000 +0\.0 +6 ", printed, re.MULTILINE), printed


def test_rs_helpers_print_nothing():
    needs_debian_programs()
    printed = run("Rscript", "-e", "x <- lm(mpg ~ wt, mtcars)", OFFBLAS_REPORT=1).stderr
    assert (printed.count("offblas: "), printed.count("\ndqrls ")) == (1, 1), printed


def test_compare():
    script = "import os; print(os.environ['OFFBLAS_MODE'])" + LYAPUNOV
    outcome = offblas("compare", "--", sys.executable, "-c", script, OFFBLAS_REPORT=None)
    assert outcome.stdout == "cpu\ngpu\n"
    assert outcome.fake["bytes_up"] > 0 or REAL_GPU
    rows = {line[:22].strip(): line[22:].split() for line in outcome.stderr.splitlines()}
    assert rows.pop("offblas: seconds") == ["CPU", "OffBLAS", "ratio"]
    whole = rows.pop("The whole command")
    assert {"dgemm", "dgees", "dtrsyl"} <= set(rows)
    for side in 0, 1:
        assert 0 < float(rows["dgemm"][side]) < float(whole[side])


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["compare"], 2, "a command to run is needed"),
        (["compare", "--fast", "true"], 2, "'--fast' is not expected"),
        (["compare", "no-such-command"], 127, "No such file"),
        (["compare", "sh", "-c", "exit 7"], 7, "nothing to compare"),
        (["init"], 2, "must be r or julia"),
        (["init", "octave"], 2, "'octave'"),
    ],
)
def test_mistakes(arguments, status, message):
    outcome = offblas(*arguments, check=False, OFFBLAS_REPORT=None)
    assert (outcome.status, outcome.stdout) == (status, "")
    assert message in outcome.stderr


def test_the_mode_and_the_figures_can_be_changed_from_inside():
    script = f"""
import ctypes, json, numpy as np, scipy.linalg as sl
library, text, a = ctypes.CDLL('{LIBRARY}'), ctypes.create_string_buffer(99999), np.ones((9, 9))
library.offblas_set_mode.restype = ctypes.c_char_p
before = [library.offblas_set_mode(name) for name in (b'GPU', b'fast', b'cpu', b'gpu')]
assert before == [b'auto', None, b'gpu', b'cpu']
for mode in b'gpu', b'cpu', b'auto', b'gpu':
    library.offblas_reset(), library.offblas_set_mode(mode)
    a.dot(a), sl.lapack.dlange('f', a)
    library.offblas_report(text, ctypes.c_size_t(len(text)))
    report = json.loads(text.value)
    print(report['gpu_calls'], report['cpu_calls'], report['other_routines']['dlange']['calls'])"""
    outcome = python(script, preload=False, mode=None, OFFBLAS_REPORT=None)
    assert outcome.stdout.splitlines() == ["1 0 1", "0 1 1", "0 1 1", "1 0 1"]


JULIA = Path(os.environ.get("TEST_CONDA", "/nonexistent")) / "julia/bin/julia"
SESSIONS = {
    "Rscript": "x <- matrix(runif(900), 30); y <- x %*% x; z <- lm(x[, 1] ~ x[, 2:9])",
    JULIA: "using LinearAlgebra; x = rand(30, 30); x * x; lu(x)",
}


@pytest.mark.parametrize(("program", "routine"), [("Rscript", "dqrls"), (JULIA, "dgetrf")])
def test_it_can_be_turned_on_at_a_prompt(tmp_path, program, routine):
    """By the line that the command's help gives, from a folder with an awkward name."""
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    folder = tmp_path / 'a "b" $c\\é'
    folder.mkdir()
    for name in "offblas", "liboffblas.so.0":
        shutil.copy(BUILD / name, folder)
    language = "R" if program == "Rscript" else "Julia"
    line = re.search(rf"^  {language} +(.*)", offblas("init", "--help").stdout, re.MULTILINE)[1]
    script = f"{line}; {SESSIONS[program]}; offblas_report()"
    options = {"PATH": f"{folder}:{os.environ['PATH']}", "OFFBLAS_REPORT": None}
    printed = run(program, "-e", script, preload=False, **options).stdout
    for name in "dgemm", routine:
        assert re.search(rf"^{name} +0-63 +1 ", printed, re.MULTILINE), printed
