"""The cost model, its cache and the settings. The fake multiplies far faster than Netlib's BLAS."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import (
    COMMAND,
    NETLIB,
    check_rows,
    fake_only,
    needs_mount_namespaces,
    offblas,
    python,
    run,
)

# Runs products of the given sizes, then prints their digest and what the process holds.
PRODUCTS = f"""
import ctypes, hashlib, json, os, random, sys
blas, digest = ctypes.CDLL('{NETLIB}'), hashlib.sha256()
random.seed(1)
for word in sys.argv[1:]:
    n, times = map(int, word.split('x'))
    a = (ctypes.c_double * n**2)(*(random.random() for _ in range(n * n)))
    c, one, zero = type(a)(), ctypes.c_double(1), ctypes.c_double(0)
    for _ in range(times):
        blas.cblas_dgemm(102, 111, 111, n, n, n, one, a, n, a, n, zero, c, n)
        digest.update(c)
loaded = 'memfd:offblas' in open('/proc/self/maps').read()
print(json.dumps([digest.hexdigest(), len(os.listdir('/proc/self/task')), loaded]))"""
LONG_LOOP = ["8x3", "320x250", "8x2"]
two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")


def products(*sizes, **options):
    outcome = python(PRODUCTS, *sizes, mode=options.pop("mode", None), **options)
    assert outcome.stderr == ""
    return outcome.report, *json.loads(outcome.stdout)


def test_a_short_script_starts_nothing(tmp_path):
    report, _, threads, loaded = products("8x1000", "200x3", XDG_CACHE_HOME=tmp_path)
    assert report["cpu_reasons"] == {"too small": 1000, "start-up not repaid": 3}
    assert (threads, loaded, list(tmp_path.iterdir())) == (1, False, [])


def test_a_long_loop_moves_to_the_gpu_and_repeats_bit_for_bit(tmp_path):
    for _ in range(10):  # on a busy machine, measuring the GPU may be put off
        shutil.rmtree(tmp_path / "offblas", ignore_errors=True)
        first, digest, _, _ = products(*LONG_LOOP, XDG_CACHE_HOME=tmp_path)
        if "GPU busy" not in first["cpu_reasons"]:
            break
    sizes = first["routines"]["dgemm"]["sizes"]
    assert sizes["0-63"]["cpu_reasons"] == {"too small": 5}
    assert list(sizes["256-1023"]["cpu_reasons"]) == ["start-up not repaid"]
    assert first["gpu_calls"] > 10
    assert first["gpu_bytes"] + first["reused_bytes"] == first["gpu_calls"] * 2 * 320 * 320 * 8
    modelled = first["seconds_saved"] + first["gpu_seconds"]
    assert min(first["gpu_seconds"], first["cpu_seconds"], modelled - 1e-4 * first["gpu_calls"]) > 0
    cached = {path: path.read_bytes() for path in (tmp_path / "offblas").iterdir()}
    again, same, _, _ = products(*LONG_LOOP, XDG_CACHE_HOME=tmp_path, FAKE_GPU_START_MS=1500)
    assert (same, again["gpu_calls"]) == (digest, first["gpu_calls"])
    assert {path: path.read_bytes() for path in (tmp_path / "offblas").iterdir()} == cached


def test_the_report_changes_no_decision(tmp_path):
    sizes = ["60x100", "400x100", "60x100", "100x100", "400x2"]
    for _ in range(10):  # on a busy machine the fake may look like a GPU that another job has
        report, digest, _, _ = products(*sizes, XDG_CACHE_HOME=tmp_path)
        unreported = products(*sizes, XDG_CACHE_HOME=tmp_path, OFFBLAS_REPORT=None)
        if unreported[1] == digest and report["gpu_calls"]:
            break
    assert report["gpu_calls"] + report["cpu_calls"] == 402 > report["cpu_calls"]
    assert unreported[1:4:2] == (digest, True)


def test_a_size_that_is_passed_on_at_a_glance_hides_no_larger_call():
    script = """
import numpy as np
small, large = np.ones((52, 52)), np.ones((2000, 2000))
for _ in range(20000):
    assert small.dot(small)[5, 5] == 52
def has_started():
    return 'memfd:offblas' in open('/proc/self/maps').read()
assert not has_started()
assert any(large.dot(large)[5, 5] == 2000 and has_started() for _ in range(300))"""
    python(script, mode=None, OFFBLAS_REPORT=None)


def test_a_forced_gpu_gives_the_same_bits_at_any_point():
    script = """
import numpy as np
a = np.random.rand(700, 700)
first = a @ a
np.ones((1500, 900)) @ np.ones((900, 1300))
assert (a @ a == first).all()"""
    assert python(script).report["gpu_calls"] == 3


def test_a_cache_that_is_shared_damaged_or_unwritable_is_harmless(tmp_path):
    def wins(folder):
        outcome = offblas("info", mode=None, XDG_CACHE_HOME=folder, OFFBLAS_CPU_BLAS=NETLIB)
        assert "dgemm: the GPU wins from" in outcome.stdout
        assert outcome.stderr == ""
        return [line for line in outcome.stdout.splitlines() if "gemm" in line]

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(wins, [tmp_path] * 2)
    assert first == second
    files = sorted((tmp_path / "offblas").iterdir())
    for i, path in enumerate(files):
        path.write_bytes([b"", b"\xff" * 24, path.read_bytes()[:20], files[-1].read_bytes()][i % 4])
    assert wins(tmp_path) == wins(tmp_path)
    wins("/proc/no/such/folder")


def test_calibrate_measures_again(tmp_path):
    options = {"mode": None, "XDG_CACHE_HOME": tmp_path, "OFFBLAS_CPU_BLAS": NETLIB}
    offblas("info", **options)
    before = list((tmp_path / "offblas").iterdir())
    for path in before:
        os.utime(path, (0, 0))
    (tmp_path / "offblas/notes.txt").write_text("mine")
    assert "the GPU wins from" in offblas("calibrate", **options).stdout
    assert (tmp_path / "offblas/notes.txt").read_text() == "mine"
    assert len(before) > 10
    assert all(path.stat().st_mtime for path in (tmp_path / "offblas").iterdir())


@pytest.mark.parametrize(
    ("limit", "settings", "helped"),
    [
        ("", {}, len(os.sched_getaffinity(0)) > 1),
        ("", {"OMP_NUM_THREADS": 1}, False),
        ("", {"OPENBLAS_NUM_THREADS": 1}, False),
        ("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", {}, False),
        ("threadpoolctl.threadpool_limits(1)", {}, False),
    ],
)
def test_our_threads_keep_to_the_limits_and_sleep_when_idle(limit, settings, helped):
    script = f"""
import glob, os, time, numpy as np, threadpoolctl
{limit}
np.ones((900, 900)) @ np.ones((900, 900))
time.sleep(0.3)
print(*(open(path).read().split()[2] for path in glob.glob('/proc/self/task/*/stat')
        if '(offblas)' in open(path).read()))"""
    outcome = python(script, **settings)
    assert (set(outcome.stdout.split()), outcome.report["gpu_calls"]) == (
        {"S"} if helped else set(),
        1,
    )


@two_cores
@pytest.mark.parametrize(("quota", "threads"), [("max", 2), ("200000", 2), ("150000", 1)])
def test_our_threads_keep_to_the_cgroups_quota(quota, threads):
    """A private mount stands in for the hierarchy, in the formats of both of its versions."""
    needs_mount_namespaces()
    script = f"""mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir cpu &&
        echo {quota} 100000 >cpu.max && echo 100000 >cpu/cpu.cfs_period_us &&
        echo {quota.replace("max", "-1")} >cpu/cpu.cfs_quota_us && {COMMAND} info"""
    options = {"preload": False, "gpu": None, "OPENBLAS_NUM_THREADS": 2}
    assert f" {threads} thread" in run("unshare", "-rm", "sh", "-c", script, **options).stdout


@two_cores
def test_openblas_lends_its_threads_and_sleeping_ones_are_left_alone():
    script = """
import os, re, time, numpy as np
first = min(set(map(int, os.listdir('/proc/self/task'))) - {os.getpid()})
a = np.ones((600, 600))
def naps():
    time.sleep(1)
    status = open(f'/proc/self/task/{first}/status').read()
    return re.search(r'^voluntary.*', status, re.M)[0]
counts = [naps()]
for _ in range(2):
    assert (a.dot(a) == 600).all()
    counts.append(naps())
assert counts[0] != counts[1] == counts[2], counts"""
    assert python(script).report["gpu_calls"] == 2


@pytest.mark.parametrize(
    ("name", "value", "choices"),
    [
        ("OFFBLAS_MOED", "gpu", "OFFBLAS_MODE"),
        ("OFFBLAS_KERNELS", "ours", "auto, vendor, builtin"),
        ("OFFBLAS_DEVICE_MEMORY", "512", "512M"),
        ("OFFBLAS_DEVICE_MEMORY", "1,5G", "512M"),
        ("OFFBLAS_DEVICE_MEMORY", "-1G", "512M"),
        ("OFFBLAS_DEVICES", "0-3", "all"),
    ],
)
def test_a_mistake_gets_one_line_and_the_default(name, value, choices):
    (line,) = check_rows([{"routine": "dgemm", "n": 9}], **{name: value}).stderr.splitlines()
    assert name in line
    assert choices in line.split("Choices")[1]


@pytest.mark.parametrize("cap", ["0.5M", " 512 kb\r\n", '"512KiB"', "524288"])
def test_settings_read_as_people_type_them(cap):
    script = "import numpy as np; np.ones((400, 400)) @ np.ones((400, 400))"
    outcome = python(script, mode=" GPU\r", offblas_device_memory=cap)
    assert (outcome.stderr, outcome.report["gpu_calls"]) == ("", 1)
    assert outcome.report["gpu_bytes"] > 3 * 400 * 400 * 8  # so the cap applied


def test_the_report_as_a_table_and_when_nothing_was_seen(tmp_path):
    script = "import numpy as np; np.ones((99, 99)) @ np.ones((99, 99))"
    lines = python(script, OFFBLAS_REPORT=1, mode="cpu").stderr.splitlines()
    (row,) = (line for line in lines if line.startswith("dgemm"))
    assert row.split()[:3] == ["dgemm", "64-255", "0"]
    assert row.endswith("OFFBLAS_MODE=cpu (1)")
    assert "linked statically" in python("pass", OFFBLAS_REPORT="yes").stderr
    assert "linked statically" in python("pass").report["note"]
    assert "cannot write /no/such" in python(script, OFFBLAS_REPORT="/no/such/file").stderr
    moved = python(
        "import os; os.chdir('/'); print(os.getpid())", OFFBLAS_REPORT="%p.json", cwd=tmp_path
    )
    assert (tmp_path / f"{moved.stdout.strip()}.json").exists()


@pytest.mark.parametrize("mode", ["auto", "cpu"])
def test_figures_can_be_asked_for_after_the_first_call(mode):
    script = """
import ctypes, numpy as np
a, text, library = np.ones((9, 9)), ctypes.create_string_buffer(9999), ctypes.CDLL(None)
a.dot(a)
library.offblas_keep_figures()
a.dot(a)
library.offblas_report(text, ctypes.c_size_t(len(text)))
print(text.value.decode())"""
    assert json.loads(python(script, mode=mode, OFFBLAS_REPORT=None).stdout)["cpu_calls"] == 1


def test_a_program_that_reads_its_own_report_has_every_small_call_counted():
    script = """
import ctypes, threading, numpy as np
a, text, library = np.ones((9, 9)), ctypes.create_string_buffer(9999), ctypes.CDLL(None)
library.offblas_keep_figures()
threads = [threading.Thread(target=lambda: [a.dot(a) for _ in range(5000)]) for _ in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
library.offblas_report(text, ctypes.c_size_t(len(text)))
print(text.value.decode())"""
    report = json.loads(python(script, mode=None, OFFBLAS_REPORT=None).stdout)
    assert (report["cpu_reasons"], report["cpu_bytes"]) == ({"too small": 20000}, 20000 * 2 * 648)
    assert report["cpu_seconds"] > 0


def test_one_input_keeps_the_signs_of_its_vectors_when_the_gpu_starts():
    script = f"""
import ctypes, numpy as np
lapack, n = ctypes.CDLL('{NETLIB.parent.parent}/lapack/liblapack.so.3'), 130
def vectors(seed):
    a, work, info = np.random.default_rng(0).random((n, n)), np.empty(9999), ctypes.c_int()
    a[5, 77] += seed
    size, length = ctypes.byref(ctypes.c_int(n)), ctypes.byref(ctypes.c_int(9000))
    values, status = work[9000:].ctypes, ctypes.byref(info)
    lapack.dsyev_(b'V', b'L', size, a.ctypes, size, values, work.ctypes, length, status)
    return a
first, gpu_calls = vectors(0), ctypes.CDLL(None).offblas_gpu_calls
assert any(vectors(seed) is not None and gpu_calls() for seed in range(1, 99))
assert (vectors(0) == first).all()"""
    outcome = python(script, mode=None, LD_LIBRARY_PATH=NETLIB.parent)
    assert outcome.report["routines"]["dsyev"]["cpu_reasons"]["same input as on the CPU"] == 1


MULTIPLY = f"""
import ctypes, os, harness
blas, gpu_calls, n = ctypes.CDLL('{NETLIB}'), ctypes.CDLL(None).offblas_gpu_calls, 400
a, one, zero = (ctypes.c_double * n**2)(*[1] * n**2), ctypes.c_double(1), ctypes.c_double(0)
def multiply(times):
    before, c = gpu_calls(), type(a)()
    for _ in range(times):
        blas.cblas_dgemm(102, 111, 111, n, n, n, one, a, n, a, n, zero, c, n)
        assert c[0] == c[-1] == n
    return gpu_calls() - before
assert harness.eventually(lambda: multiply(1))
fake = harness.fake_gpu()
"""


@fake_only
def test_calls_leave_a_gpu_that_another_job_has_slowed():
    outcome = python(MULTIPLY + "fake.delay = 400000; print(multiply(40))", mode=None)
    assert 4 <= int(outcome.stdout) < 12
    assert outcome.report["cpu_reasons"]["GPU busy"] >= 28


@fake_only
def test_workers_share_the_gpus_queue_and_use_the_cpu_beside_it():
    script = """
import multiprocessing
with multiprocessing.get_context('fork').Pool(24) as pool:
    print(sum(pool.map(multiply, [6] * 24, 1)))"""
    outcome = python(MULTIPLY + script, mode=None)
    assert 0 < int(outcome.stdout) < 6 * 24
    assert outcome.fake.starts == 1


def test_a_programs_name_stays_text_in_the_report(tmp_path):
    name = 'a"b\\c\n'
    (tmp_path / name).symlink_to("/bin/true")
    assert run(tmp_path / name).report["program"] == name


def test_the_log_replays(tmp_path):
    log = tmp_path / "log"
    calls = offblas("selftest", "--count", 200, "--largest", 20, OFFBLAS_LOG=log).report
    lines = log.read_text().splitlines()
    assert len(lines) == calls["gpu_calls"] + calls["cpu_calls"] == 200
    log.write_text("\n".join(lines[::4]))
    again = tmp_path / "again"
    offblas("bench", "--replay", log, "-i", 1, mode="cpu", gpu=None, OFFBLAS_LOG=again)
    assert {line.split(" --alpha")[0] for line in again.read_text().splitlines()} == {
        line.split(" --alpha")[0] for line in lines[::4]
    }
